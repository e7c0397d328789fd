import { fileURLToPath } from 'node:url';
import { OWN_MACHINES, toMermaid, type OwnMachineName } from '@kubeactor/inspector';
import { format, resolveConfig } from 'prettier';
import type { AnyStateNode } from 'xstate';

export const PAGE = fileURLToPath(new URL('../../docs/statecharts.md', import.meta.url));

const INTRODUCTION = `# Statecharts

These are the machines that run a controller. \`npm run generate:statecharts\` draws this page from their definitions,
and a test fails when it is stale. A guard is in brackets; \`done\` and \`error\` are the ends of what a state invokes.
Transitions that only run actions are left out.

The [dashboard](inspector.md) shows the machines live. [\`kubeactor diagram\`](cli.md#diagram) draws your own, and
gives JSON for Stately's editor.`;

const HEADINGS: Record<OwnMachineName, readonly [title: string, summary: string]> = {
  supervisor: [
    'Supervisor',
    'One for each controller. It owns the start, the queue, the workers and the shutdown.',
  ],
  syncer: ['Syncer', 'One for each key. It runs the passes, one at a time.'],
  retry: ['Retry manager', 'A syncer spawns one at its first failure, and stops it at the next success.'],
  status: ['Status handler', 'One for each object, while a write of its status is pending.'],
  informer: ['Informer', 'One for each watch. It keeps a cache current.'],
  coordinator: ['Coordinator', 'One for each manager that elects a leader or belongs to a shard group.'],
};

function rowsUnder(node: AnyStateNode): string[] {
  return Object.values(node.states).flatMap((state: AnyStateNode) => [
    `| \`${state.path.join('.')}\` | ${state.description ?? ''} |`,
    ...rowsUnder(state),
  ]);
}

export async function statechartsPage(): Promise<string> {
  const sections = Object.entries(OWN_MACHINES).flatMap(([name, machine]) => {
    const [title, summary] = HEADINGS[name as OwnMachineName];
    return [
      `## ${title}`,
      summary,
      `\`\`\`mermaid\n${toMermaid(machine)}\`\`\``,
      ['| State | Meaning |', '| - | - |', ...rowsUnder(machine.root)].join('\n'),
    ];
  });
  return format([INTRODUCTION, ...sections].join('\n\n'), { ...(await resolveConfig(PAGE)), filepath: PAGE });
}
