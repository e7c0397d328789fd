import { clone, isJsonObject, type JsonObject } from '@kubeactor/core';
import { LineCounter, parseAllDocuments } from 'yaml';
import { DocumentReader } from './document-reader.ts';
import { ManifestError } from './manifest-error.ts';

export interface Manifest {
  readonly object: JsonObject & { apiVersion: string; kind: string; metadata: JsonObject };
  /** Where the object starts. */
  readonly line: number;
}

function decode(source: string | Uint8Array): string {
  if (typeof source === 'string') return source.replace(/^\uFEFF/, '');
  const mark = Buffer.from(source.subarray(0, 2)).toString('hex');
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8';
  return new TextDecoder(encoding).decode(source);
}

/** Cuts JSON objects that follow each other, as jq prints them, apart. Any other text is one piece. */
function piecesOf(text: string): string[] {
  if (!/^\s*\{\s*"/.test(text)) return [text];
  const starts = [0];
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|\{|\}(?:\s*(?=\{))?/g)) {
    if (token === '{') depth++;
    else if (token.startsWith('}') && --depth === 0 && text[index + token.length] === '{') {
      starts.push(index + token.length);
    }
  }
  return starts.map((start, at) => text.slice(start, starts[at + 1]));
}

function flatten(value: unknown, line: number, lines: WeakMap<object, number>): Manifest[] {
  if (!isJsonObject(value)) {
    const found = Array.isArray(value)
      ? 'a bare list. Put --- between objects, or use a List'
      : 'a lone value';
    throw new ManifestError(line, `expected an object with apiVersion and kind, and found ${found}.`);
  }
  const { apiVersion, kind, metadata = {}, items } = value;
  const start = lines.get(value) ?? line;
  if (typeof kind !== 'string' || !kind) throw new ManifestError(start, 'this object has no kind.');
  if (typeof apiVersion !== 'string' || !apiVersion)
    throw new ManifestError(start, `this ${kind} has no apiVersion.`);
  if (kind.endsWith('List') && (kind === 'List' || items !== undefined)) {
    if (!Array.isArray(items ?? []))
      throw new ManifestError(start, `the items of this ${kind} must be a list.`);
    // The server leaves the kind out of the items of a ConfigMapList, say.
    const implied = { apiVersion, kind: kind.slice(0, -'List'.length) };
    return ((items ?? []) as unknown[]).flatMap((item) =>
      isJsonObject(item)
        ? flatten({ ...(item.kind === undefined && implied), ...item }, lines.get(item) ?? start, lines)
        : flatten(item, start, lines),
    );
  }
  if (!isJsonObject(metadata))
    throw new ManifestError(start, `the metadata of this ${kind} must be a mapping.`);
  return [{ object: clone({ ...value, apiVersion, kind, metadata }), line: start }];
}

/**
 * The objects in a YAML or JSON file, read as kubectl reads them, with Lists opened and empty documents
 * skipped. Bytes may be UTF-8, or UTF-16 with a byte-order mark. A bad file throws a `ManifestError`.
 */
export function readManifests(source: string | Uint8Array): Manifest[] {
  const reader = new DocumentReader();
  const manifests: Manifest[][] = [];
  let linesBefore = 0;
  for (const piece of piecesOf(decode(source).replace(/\r\n?/g, '\n'))) {
    const lineCounter = new LineCounter();
    const lineAt = (offset: number): number => linesBefore + Math.max(1, lineCounter.linePos(offset).line);
    const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter };
    for (const { errors, contents } of parseAllDocuments(piece, options)) {
      if (errors[0]) throw new ManifestError(lineAt(errors[0].pos[0]), `${errors[0].message}.`);
      const value = reader.read(contents, lineAt);
      if (value !== null) manifests.push(flatten(value, lineAt(contents?.range[0] ?? 0), reader.lines));
    }
    linesBefore += lineCounter.lineStarts.length - 1;
  }
  return manifests.flat();
}
