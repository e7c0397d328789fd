/** Cuts text to a number of UTF-8 bytes, between characters, and marks the cut. */
export function truncate(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  const encoder = new TextEncoder();
  if (encoder.encodeInto(text, new Uint8Array(maxBytes)).read === text.length) return text;
  return `${text.slice(0, encoder.encodeInto(text, new Uint8Array(maxBytes - 3)).read)}...`;
}
