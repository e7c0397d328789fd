import { isJsonObject } from './json.ts';

/** Spreads the bits of a 32-bit number, with MurmurHash3's finalizing constants. */
export function scramble(bits: number): number {
  const first = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

/** 32-bit FNV-1a over UTF-16 code units. Field managers and shard shares rest on it, so it must never change. */
export function hashText(text: string, prime = 0x01000193): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), prime);
  return scramble(hash);
}

function sortKeys(_key: string, value: unknown): unknown {
  return isJsonObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
}

/** Stands for a JSON value, whatever the order of its keys, where keeping the value would cost too much. */
export function fingerprint(value: unknown): string {
  const text = JSON.stringify([value], sortKeys);
  return [text.length, hashText(text), hashText(text, 0x5bd1e995)].map((part) => part.toString(36)).join('-');
}
