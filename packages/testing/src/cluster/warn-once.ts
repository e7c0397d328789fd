const warned = new Set<string>();

/** Prints a process warning, which a test runner shows, once however many runs give cause for it. */
export function warnOnce(text: string): void {
  if (warned.has(text)) return;
  warned.add(text);
  process.emitWarning(text);
}
