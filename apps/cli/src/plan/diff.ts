import { structuredPatch } from 'diff';
import { stringify } from 'yaml';

/** Beyond this, finding the shortest diff takes seconds, and nobody reads it. */
const MAX_EDITS = 2_000;

function linesOf(object: unknown): string[] {
  if (object === undefined) return [];
  return stringify(object, {
    sortMapEntries: true,
    lineWidth: 0,
    aliasDuplicateObjects: false,
    version: '1.1',
  })
    .replace(/\n$/, '')
    .split('\n');
}

/** The fields that a line of YAML is inside, such as `spec.template`. */
function pathTo(lines: readonly string[], index: number): string {
  const names: string[] = [];
  let depth = lines[index]?.search(/\S/) ?? 0;
  for (let at = index - 1; at >= 0 && depth > 0; at--) {
    const [, indent = '', name] = /^([ -]*)(\S+):(?: [|>].*)?$/.exec(lines[at] ?? '') ?? [];
    if (name === undefined || indent.length >= depth) continue;
    names.unshift(name);
    depth = indent.length;
  }
  return names.join('.');
}

/** The lines of a unified diff between two objects as YAML. Each hunk is headed by where it is in the object. */
export function diffOf(before: unknown, after: unknown): string[] {
  const [from, to] = [linesOf(before), linesOf(after)];
  const whole = (): string[] => [...from.map((line) => `-${line}`), ...to.map((line) => `+${line}`)];
  if (from.length === 0 || to.length === 0) return whole();
  const options = { context: 3, maxEditLength: MAX_EDITS };
  const patch = structuredPatch('', '', `${from.join('\n')}\n`, `${to.join('\n')}\n`, '', '', options);
  if (!patch) return whole();
  return patch.hunks.flatMap(({ oldStart, newStart, lines }) => {
    const first = lines.findIndex((line) => !line.startsWith(' '));
    const path = lines[first]?.startsWith('+')
      ? pathTo(to, newStart - 1 + first)
      : pathTo(from, oldStart - 1 + first);
    return [path ? `@@ ${path} @@` : '@@', ...lines];
  });
}
