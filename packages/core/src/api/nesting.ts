import { describeObject, type KubeObject } from './object.ts';

/** The most levels of maps and lists in an object. The server accepts 10,000, which would overflow the stack in a copy. */
export const MAX_NESTING = 1_000;

/** Whether maps and lists are nested more than `levels` deep. It stops there, so a cycle is safe. */
export function isTooDeep(value: unknown, levels = MAX_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isTooDeep(item, levels - 1));
  for (const key in value) if (isTooDeep((value as Record<string, unknown>)[key], levels - 1)) return true;
  return false;
}

/**
 * Empties, in place, the maps and lists that lie just past the limit. The value is then safe to walk, and
 * still too deep, so that it is neither reconciled nor written back with parts missing.
 */
export function cutAtLimit(value: object, levels = MAX_NESTING): void {
  for (const [key, child] of Object.entries(value) as [string, unknown][]) {
    if (typeof child !== 'object' || child === null) continue;
    if (levels > 1) cutAtLimit(child, levels - 1);
    else Object.defineProperty(value, key, { value: Array.isArray(child) ? [] : {} });
  }
}

export function tooDeepMessage(object: KubeObject): string {
  return `${describeObject(object)} is nested more than ${MAX_NESTING.toLocaleString('en')} levels deep, which is the limit. Flatten it or delete it.`;
}
