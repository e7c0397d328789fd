import { OWN_MACHINES, toMermaid, toStatelyJson } from '@kubeactor/inspector';
import type { AnyStateMachine } from 'xstate';
import type { Operator } from '../module/operator.ts';

export interface DiagramFlags {
  readonly format: 'mermaid' | 'json';
  readonly machine?: string;
}

function machinesOf({ definitions }: Operator): Map<string, AnyStateMachine> {
  const theirs = definitions.flatMap((definition) => {
    const { name, reconcile } = definition;
    return Object.entries({ reconcile, finalize: definition.kind && definition.finalize })
      .filter(([, reconciler]) => typeof reconciler === 'object')
      .map(([role, machine]) => [`${name}.${role}`, machine as AnyStateMachine] as const);
  });
  return new Map<string, AnyStateMachine>([...theirs, ...Object.entries(OWN_MACHINES)]);
}

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

export function diagramOf(operator: Operator, { format, machine: wanted }: DiagramFlags): string {
  const machines = machinesOf(operator);
  if (wanted !== undefined) {
    const machine = machines.get(wanted);
    if (!machine)
      throw new Error(`No machine is named "${wanted}". Choose from ${[...machines.keys()].join(', ')}.`);
    return format === 'json' ? json(toStatelyJson(machine)) : toMermaid(machine);
  }
  if (format === 'json')
    return json(Object.fromEntries([...machines].map(([name, machine]) => [name, toStatelyJson(machine)])));
  return [...machines]
    .map(([name, machine]) => `## ${name}\n\n\`\`\`mermaid\n${toMermaid(machine)}\`\`\`\n`)
    .join('\n');
}
