import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isJsonObject, type JsonObject } from '@kubeactor/core';
// This module is a few lines long. The package's index takes most of a second and 60 MB to load.
import { newClusters, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import { parseDocument } from 'yaml';
import { textOfFile } from '../text.ts';
import type { Entries, UserEntry } from './target.ts';

type Section = 'cluster' | 'context' | 'user';

interface KubeconfigFile {
  readonly path: string;
  readonly content: JsonObject;
}

/** An entry, with the file that it came from: its relative paths start there. */
interface Entry {
  readonly path: string;
  readonly name: string;
  readonly fields: JsonObject;
}

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile', 'token-file'];
const TEXT_FIELDS = [
  'server',
  'proxy-url',
  'tls-server-name',
  'token',
  'username',
  'password',
  'as',
  'as-uid',
];
const DATA_FIELDS = ['certificate-authority-data', 'client-certificate-data', 'client-key-data'];

function broken(path: string, fault: string): Error {
  return new Error(`Cannot use the kubeconfig ${path}: ${fault}`);
}

function readFile(path: string): KubeconfigFile {
  let text: string;
  try {
    text = textOfFile(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw broken(
      path,
      `${code === 'ENOENT' ? 'there is no such file' : `it cannot be read (${code})`}. Check the path.`,
    );
  }
  const document = parseDocument(text, { merge: true, uniqueKeys: false, logLevel: 'silent' });
  // The parser's own message quotes the line, which may hold a token.
  const error = document.errors.find(({ code }) => code !== 'MULTIPLE_DOCS');
  if (error) {
    const fault = error.code.toLowerCase().replaceAll('_', ' ');
    throw broken(path, `it is not YAML or JSON (${fault}). Correct line ${error.linePos?.[0].line ?? 1}.`);
  }
  let content: unknown;
  try {
    content = document.toJS() ?? {};
  } catch {
    throw broken(path, 'it has a YAML alias that cannot be followed. Quote any value that begins with "*".');
  }
  if (isJsonObject(content)) return { path, content };
  throw broken(path, 'it has no clusters, users or contexts. Check the path.');
}

/** YAML reads a name such as 2024 as a number. */
function textOf(value: unknown): string | undefined {
  return typeof value === 'number' || (typeof value === 'string' && value) ? String(value) : undefined;
}

function entriesIn({ path, content }: KubeconfigFile, section: Section): Entry[] {
  const list = content[`${section}s`] ?? [];
  if (!Array.isArray(list)) throw broken(path, `${section}s is not a list. Begin each entry with "- name:".`);
  return list.filter(isJsonObject).map((entry) => {
    const fields = entry[section];
    return { path, name: textOf(entry.name) ?? '', fields: isJsonObject(fields) ? fields : {} };
  });
}

/** As in kubectl, the first file to use a name wins. */
function find(files: readonly KubeconfigFile[], section: Section, name: string | undefined): Entry {
  const entries = files.flatMap((file) => entriesIn(file, section));
  const entry = entries.find((candidate) => candidate.name === name);
  if (entry) return entry;
  const fault = name === undefined ? `no ${section} is chosen` : `it has no ${section} named "${name}"`;
  const names = [...new Set(entries.map((candidate) => candidate.name))].join(', ');
  const how = section === 'context' ? ' with --context or current-context' : ' in the context';
  const cure = names ? `Name one of these${how}: ${names}.` : `Add a ${section} to it.`;
  throw broken(files.map(({ path }) => path).join(', '), `${fault}. ${cure}`);
}

/** An entry's fields, checked, with every path made absolute. */
function fieldsOf({ path, name, fields }: Entry): JsonObject {
  const checked = { ...fields };
  for (const field of [...PATH_FIELDS, ...TEXT_FIELDS, ...DATA_FIELDS]) {
    const value = fields[field] ?? '';
    if (typeof value !== 'string')
      throw broken(path, `the ${field} of "${name}" is not text. Put it in quotes.`);
    if (value && PATH_FIELDS.includes(field)) checked[field] = resolve(dirname(path), value);
  }
  const { exec } = fields;
  if (isJsonObject(exec) && typeof exec.command === 'string' && /[/\\]/.test(exec.command)) {
    checked.exec = { ...exec, command: resolve(dirname(path), exec.command) };
  }
  return checked;
}

function userOf(entry: Entry): UserEntry {
  const { 'token-file': legacyTokenFile, ...fields } = fieldsOf(entry);
  const extras = {
    tokenFile: fields.tokenFile ?? legacyTokenFile,
    impersonateUid: fields['as-uid'],
    impersonateGroups: fields['as-groups'],
    impersonateExtra: fields['as-user-extra'],
  } as Partial<UserEntry>;
  return { name: entry.name, ...newUsers([{ name: entry.name, user: fields }])[0], ...extras };
}

/** Merges the files as kubectl does, and picks one context's entries. Unused entries may be broken. */
export function readKubeconfig(
  paths: readonly string[],
  contextName: string | undefined,
): Entries & { readonly context: string; readonly namespace: string | undefined } {
  const files = paths.map(readFile);
  const current = files.map(({ content }) => textOf(content['current-context'])).find(Boolean);
  const context = find(files, 'context', contextName ?? current);

  const entry = find(files, 'cluster', textOf(context.fields.cluster));
  const [cluster] = newClusters([{ name: entry.name, cluster: fieldsOf(entry) }], {
    onInvalidEntry: 'filter',
  });
  if (!cluster) throw broken(entry.path, `cluster "${entry.name}" has no server. Add its URL.`);

  const userName = textOf(context.fields.user);
  const user = userName === undefined ? { name: 'anonymous' } : userOf(find(files, 'user', userName));
  return { cluster, user, context: context.name, namespace: textOf(context.fields.namespace) };
}
