import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isEqual, LAST_APPLIED, messageOf, silentLogger, type JsonObject } from '@kubeactor/core';
import { CustomResourceDefinition } from '@kubeactor/core/kinds';
import { createHttpCluster, heapLimitMib, textOfFile } from '@kubeactor/node';
import { readManifests, type Manifest } from '@kubeactor/node/manifest';
import { MANIFEST_FILE } from '../dev/manifest-files.ts';
import { checkedCrd } from './check-form.ts';
import { findCrd, type FoundCrd } from './crd.ts';

const MAX_FILE_BYTES = 64 * 1024 * 1024;
/** What the parser holds for each line, key and item, at the most. A CRD takes about 26 times its size. */
const BYTES_PER_TOKEN = 700;
const TOKEN = /[\n,[{&!]|[:?-]\s|":|(?<=,)[^\s"]/g;
/** An action that only Helm has. CRDs' descriptions do quote other Go templates. */
const HELM_ACTION =
  /\{\{-?\s*(?:(?:if|else|end|range|with|include|template|define|toYaml)\b|\/\*|[^{}\n]*\.(?:Values|Release|Chart)\b)/;
const IS_HELM = 'this is a Helm template. Render it first, with helm template, and give the output';

function filesAt(path: string): string[] {
  return readdirSync(path, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      if (!entry.isDirectory()) return MANIFEST_FILE.test(entry.name) ? [join(path, entry.name)] : [];
      return entry.name.startsWith('.') || entry.name === 'node_modules'
        ? []
        : filesAt(join(path, entry.name));
    });
}

function checkSize(bytes: number): void {
  if (bytes > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES / 1024 / 1024} MiB.`);
}

/** Running out of heap would end the process with no word of the cause. */
function checkMemory(text: string): void {
  let neededBytes = 64 * 2 ** 20 + 4 * text.length;
  const tokens = text.matchAll(TOKEN);
  while (!tokens.next().done) neededBytes += BYTES_PER_TOKEN;
  const [needed, limit] = [Math.ceil(neededBytes / 2 ** 20), heapLimitMib()];
  if (needed > limit)
    throw new Error(
      `it needs about ${needed} MiB of memory, and Node's heap has ${limit}. Split it into several files, or set NODE_OPTIONS=--max-old-space-size=${needed}.`,
    );
}

function refuseHelm(text: string, otherwise = ''): void {
  const at = text.search(HELM_ACTION);
  if (at >= 0) throw new Error(`Line ${text.slice(0, at).split('\n').length}: ${IS_HELM}.${otherwise}`);
}

function foundIn({ object, line }: Manifest, file: string, text: string): FoundCrd {
  const { spec, metadata } = object as { spec?: JsonObject; metadata: JsonObject };
  // An action inside quotes leaves the YAML valid.
  if (
    HELM_ACTION.test(
      JSON.stringify([
        metadata.name,
        metadata.labels,
        withoutLastApplied(metadata),
        { ...spec, versions: [] },
      ]),
    )
  )
    refuseHelm(text);
  try {
    return { crd: checkedCrd(object), origin: `${file}: Line ${line}` };
  } catch (cause) {
    const name = typeof metadata.name === 'string' ? ` ${JSON.stringify(metadata.name)}` : '';
    throw new Error(`Line ${line}: the CRD${name} is not valid: ${messageOf(cause)}.`, { cause });
  }
}

/** A CRD's annotations, less kubectl's copy of the CRD itself. */
export function withoutLastApplied(metadata: { annotations?: unknown }): Record<string, string> | undefined {
  const { [LAST_APPLIED]: _copy, ...kept } = (metadata.annotations ?? {}) as Record<string, string>;
  return Object.keys(kept).length > 0 ? kept : undefined;
}

function crdsIn(text: string, file: string): FoundCrd[] {
  checkMemory(text);
  let manifests: Manifest[];
  try {
    manifests = readManifests(text, CustomResourceDefinition);
  } catch (cause) {
    const problem = cause instanceof RangeError ? 'it is nested too deeply.' : messageOf(cause);
    const { line = 0 } = cause as { line?: number };
    if (text.split('\n')[line - 1]?.includes('{{')) throw new Error(`Line ${line}: ${IS_HELM}.`, { cause });
    refuseHelm(text, ` If it is not: ${problem}`);
    throw new Error(problem, { cause });
  }
  return manifests.map((manifest) => foundIn(manifest, file, text));
}

/** Runs `read` on each source, and then throws every problem at once. A CRD may come twice, if it is the same. */
async function gather(
  sources: readonly string[],
  read: (source: string) => Promise<FoundCrd[]>,
): Promise<FoundCrd[]> {
  const problems: string[] = [];
  const byName = new Map<string, FoundCrd>();
  for (const source of sources) {
    try {
      for (const found of await read(source)) {
        const { name } = found.crd.metadata;
        const first = byName.get(name) ?? found;
        byName.set(name, first);
        if (isEqual(first.crd.spec, found.crd.spec)) continue;
        problems.push(
          `${name} is defined twice, differently (${first.origin}, and ${found.origin}). Give only one.`,
        );
      }
    } catch (error) {
      problems.push(`Cannot read ${source === '-' ? 'standard input' : source}: ${messageOf(error)}`);
    }
  }
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, found]) => found);
}

/** The CRDs in files, in folders at any depth, and for `-` on standard input, in order of name. There is at least one. */
export async function readCrds(paths: readonly string[]): Promise<FoundCrd[]> {
  const isFolder = (path: string): boolean =>
    path !== '-' && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  const files = new Set(paths.flatMap((path) => (isFolder(path) ? filesAt(path) : [path])));
  const crds = await gather([...files], async (file) => {
    if (file !== '-') {
      const stats = statSync(file, { throwIfNoEntry: false });
      if (!stats) throw new Error('there is no such file or folder.');
      checkSize(stats.size);
    }
    const bytes = file === '-' ? await buffer(process.stdin) : readFileSync(file);
    checkSize(bytes.length);
    const text = textOfFile(bytes);
    // A folder may hold files that are no manifests at all, such as a chart's other templates.
    if (!paths.includes(file) && !/CustomResourceDefinition|apiextensions/.test(text)) return [];
    return crdsIn(text, file === '-' ? 'standard input' : file);
  });
  if (crds.length === 0)
    throw new Error(
      `There is no CustomResourceDefinition in ${paths.map((path) => (path === '-' ? 'standard input' : path)).join(', ')}.`,
    );
  return crds;
}

/** The CRDs of these names, such as `certificates.cert-manager.io`, from the cluster of a kubeconfig's current context. */
export async function fetchCrds(names: readonly string[], kubeconfig: string): Promise<FoundCrd[]> {
  const cluster = createHttpCluster({ kubeconfig, logger: silentLogger });
  try {
    await cluster.ping();
    return await gather(names, async (name) => {
      const cure = 'With --kubeconfig, give names as kubectl get crds prints them.';
      if (!/^[a-z0-9][-a-z0-9.]*$/.test(name)) throw new Error(`it is not a CRD's name. ${cure}`);
      const crd = await findCrd(cluster, name);
      if (!crd) throw new Error(`${cluster.target.origin} has no such CRD. ${cure}`);
      return [{ crd: checkedCrd({ ...crd }), origin: cluster.target.origin }];
    });
  } finally {
    await cluster.close();
  }
}
