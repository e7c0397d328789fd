/**
 * Orders two resourceVersions of one kind. The API server's are decimal numbers of any size, so the
 * longer is the greater.
 */
export function isOlder(a: string, b: string): boolean {
  return a.length === b.length ? a < b : a.length < b.length;
}
