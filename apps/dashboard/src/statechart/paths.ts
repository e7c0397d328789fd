import type { Chart, ChartState } from '@kubeactor/inspector/api';

export const descend = (state: ChartState): ChartState[] => [state, ...state.states.flatMap(descend)];

/** Those of the active states that hold no other. */
export const leavesOf = (active: readonly string[]): string[] =>
  active.filter((path) => !active.some((other) => other.startsWith(`${path}.`)));

/** A path as its author wrote it, with no escapes. */
export const nameOf = (path: string): string => path.replace(/\\(.)/g, '$1');

export const descriptionOf = ({ root }: Chart, path: string | undefined): string | undefined =>
  descend(root).find((state) => state.path === path)?.description;
