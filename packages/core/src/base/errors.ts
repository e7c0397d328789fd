/** Fails a pass with no retry. The key runs again when something changes. */
export class TerminalError extends Error {
  override readonly name: string = 'TerminalError';
}

/** The text of whatever was thrown. It never throws, and never spells out an object, which may hold a secret. */
export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as { message?: unknown } | null | undefined)?.message;
    return typeof message === 'string' && message !== '' ? message : String(thrown);
  } catch {
    return 'a value that has no text';
  }
}

export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown));
}

/** Refuses a setting that is given and is not a number above zero. */
export function requirePositive(owner: string, settings: Readonly<Record<string, number | undefined>>): void {
  for (const [name, value] of Object.entries(settings)) {
    if (value !== undefined && !(typeof value === 'number' && value > 0)) {
      throw new RangeError(`${owner}: ${name} must be a number above zero, not ${String(value)}.`);
    }
  }
}

/** Refuses the promise that an async callback gave where an answer was due, and keeps its rejection from ending the process. */
export function refuseAsync(callback: string, result: unknown): void {
  if (!(result instanceof Promise)) return;
  result.catch(() => undefined);
  throw new TypeError(`${callback} must not be async. Do the waiting in the pass.`);
}
