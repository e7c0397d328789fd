import type { AnyStateMachine } from 'xstate';
import { chartOf, type ChartState } from './chart.ts';

/** Mermaid's entity codes keep a name from being read as syntax or as HTML. */
const text = (name: string): string =>
  name.replace(/[^\p{L}\p{N} _.,()[\]-]/gu, (char) => `#${char.codePointAt(0)};`);

const indent = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

/** A machine as a Mermaid state diagram. Transitions that only run actions are left out. */
export function toMermaid(machine: AnyStateMachine): string {
  const { root, arrows } = chartOf(machine);
  // Names may be Mermaid's keywords, and need not be unique, so states go by number.
  const ids = new Map<string, string>();
  const idOf = (path: string): string => {
    const id = ids.get(path) ?? `s${ids.size}`;
    ids.set(path, id);
    return id;
  };

  const declare = (state: ChartState): string[] => {
    const head = `state "${text(state.name)}" as ${idOf(state.path)}`;
    if (state.states.length > 0) return [`${head} {`, ...indent(inside(state)), '}'];
    return state.type === 'final' ? [head, `${idOf(state.path)} --> [*]`] : [head];
  };
  const inside = ({ type, initial, states }: ChartState): string[] =>
    states.flatMap((child, index) => [
      ...(type === 'parallel' && index > 0 ? ['--'] : []),
      ...declare(child),
      ...(child.name === initial ? [`[*] --> ${idOf(child.path)}`] : []),
    ]);

  const needsFrame = root.type !== 'compound' || arrows.some(({ from, to }) => from === '' || to === '');
  const states = needsFrame ? declare(root) : inside(root);
  // Mermaid moves a state into whichever composite mentions it, so every arrow stands outside them all.
  const transitions = arrows.map(
    ({ from, to, labels }) => `${idOf(from)} --> ${idOf(to)}: ${text(labels.join(', '))}`,
  );
  return ['stateDiagram-v2', ...indent(['direction LR', ...states, ...transitions]), ''].join('\n');
}
