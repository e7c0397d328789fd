import { getField, isEqual, isJsonObject, setField } from '../base/json.ts';

/**
 * Puts back into a converted value, in place, the fields that the schema dropped as it made `parsed` of `given`.
 * During a rollout, the CRD may have a field that this release does not know. One whose map has moved, or whose
 * list has changed, has no place to go back to.
 */
export function restoreUnknownFields(given: unknown, parsed: unknown, converted: unknown): void {
  if (Array.isArray(given) && Array.isArray(parsed) && Array.isArray(converted)) {
    if (given.length === parsed.length && isEqual(parsed, converted))
      given.forEach((item, at) => restoreUnknownFields(item, parsed[at], converted[at]));
  } else if (isJsonObject(given) && isJsonObject(parsed) && isJsonObject(converted)) {
    for (const [key, value] of Object.entries(given)) {
      if (Object.hasOwn(parsed, key)) restoreUnknownFields(value, parsed[key], getField(converted, key));
      else if (!Object.hasOwn(converted, key)) setField(converted, key, value);
    }
  }
}
