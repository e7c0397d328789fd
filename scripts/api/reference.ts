import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { Sections } from './sections.ts';

type Exports = ReadonlyMap<string, ts.Symbol>;

const INTRO =
  'Generated from the source by `npm run generate:api`. The reports in [api/](../api) have the exact types.';

const titleOf = (entry: string): string => `\`${entry === 'index' ? 'kubeactor' : `kubeactor/${entry}`}\``;

/** The names that an entry's source exports, under the `//` comments that head its groups. */
function groupsOf(source: string): { heading: string | undefined; names: string[] }[] {
  const groups = source.split(/^(?=\/\/ )/m).map((group) => ({
    heading: /^\/\/ (.*)/.exec(group)?.[1],
    names: [...group.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(
      ([, list = '']) => list.match(/\w+(?=\s*(,|$))/g) ?? [],
    ),
  }));
  return groups.filter(({ names }) => names.length > 0);
}

function chapters(entry: string, source: string, exported: Exports, sections: Sections): string[] {
  const groups = groupsOf(source);
  const lost = [...exported.keys()].find((name) => !groups.some(({ names }) => names.includes(name)));
  if (lost) throw new Error(`src/${entry}.ts must export ${lost} by name, in an export { … } list.`);
  return groups.flatMap(({ heading, names }) => [
    `## ${titleOf(entry)}${heading ? `: ${heading}` : ''}`,
    names.map((name) => `[\`${name}\`](#${name.toLowerCase()})`).join(' · '),
    ...names.flatMap((name) => {
      const symbol = exported.get(name);
      return symbol ? sections.render(name, symbol) : [];
    }),
  ]);
}

/** Hundreds of generated names need no section each. */
function kindsChapter(source: string, exported: Exports): string[] {
  const kinds = [...exported].filter(([, symbol]) => symbol.flags & ts.SymbolFlags.Variable);
  return [
    `## ${titleOf('kinds')}`,
    /^\/\*\*\n([^]*?) \* @module/.exec(source)?.[1]?.replace(/^ \* ?/gm, '') ?? '',
    kinds
      .map(([name]) => `\`${name}\``)
      .sort()
      .join(' · '),
    'The nested types are listed in [the API report](../api/kinds.api.md).',
  ];
}

function appendix(sections: Sections): string[] {
  const rendered = new Map<string, string[]>();
  for (const symbol of sections.mentioned)
    rendered.set(symbol.name, sections.render(symbol.name.replace(/\$\d+$/, ''), symbol));
  return [
    '## Types that are not exported',
    'The signatures above mention these. Their shapes are part of the API, and their names are not.',
    ...[...rendered.keys()].sort().flatMap((name) => rendered.get(name) ?? []),
  ];
}

/** docs/api.md, from the declarations in dist/. */
export function referenceOf(root: string, entries: readonly string[]): string {
  const dist = join(root, 'dist');
  const files = readdirSync(dist).filter((name) => name.endsWith('.d.ts'));
  // Other packages' types are printed by name, so they are not loaded.
  const options = { module: ts.ModuleKind.NodeNext, noResolve: true, lib: ['lib.es5.d.ts'], types: [] };
  const program = ts.createProgram(
    files.map((name) => join(dist, name)),
    options,
  );
  const sections = new Sections(program.getTypeChecker());

  const modules = entries.map((entry) => {
    const file = program.getSourceFile(join(dist, `${entry}.d.ts`));
    if (!file) throw new Error(`dist/${entry}.d.ts is missing. Run npm run build.`);
    return {
      entry,
      source: readFileSync(join(root, 'src', `${entry}.ts`), 'utf8'),
      exported: sections.exportsOf(file),
    };
  });
  const body = modules.flatMap(({ entry, source, exported }) =>
    entry === 'kinds' ? kindsChapter(source, exported) : chapters(entry, source, exported, sections),
  );
  return ['# API reference', INTRO, ...body, ...appendix(sections)].join('\n\n');
}
