import type { Chart, ChartState } from '@kubeactor/inspector/api';
import ELK, { type ElkExtendedEdge, type ElkNode, type ElkPoint } from 'elkjs/lib/elk-api.js';
import { descend } from './paths.ts';

export interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

export interface PlacedArrow {
  /** Paths. Undefined for the arrow to an initial state. */
  readonly from: string | undefined;
  readonly to: string | undefined;
  readonly points: readonly ElkPoint[];
  readonly label: (Box & { readonly lines: readonly string[] }) | undefined;
}

export interface Drawing {
  readonly width: number;
  readonly height: number;
  /** Parents come before their children. */
  readonly states: readonly (Box & { readonly state: ChartState; readonly isRegion: boolean })[];
  readonly initialDots: readonly Box[];
  readonly arrows: readonly PlacedArrow[];
}

/** The stylesheet sets monospaced type of these sizes, so text need not be measured. */
const NAME_CHAR_WIDTH = 7.9;
const LABEL_CHAR_WIDTH = 6.4;
export const LABEL_LINE_HEIGHT = 13;

const SPACING = {
  'elk.spacing.nodeNode': '18',
  'elk.spacing.edgeNode': '12',
  'elk.spacing.edgeEdge': '10',
  'elk.spacing.edgeLabel': '3',
  'elk.spacing.nodeSelfLoop': '14',
  'elk.layered.spacing.nodeNodeBetweenLayers': '12',
  'elk.layered.spacing.edgeNodeBetweenLayers': '12',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
  'elk.layered.cycleBreaking.strategy': 'DEPTH_FIRST',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
};

const stateId = (path: string): string => `state ${path}`;
const dotId = (path: string): string => `initial ${path}`;

/** A lone label's guard goes under its event, to save width. Among several, it would be unclear whose it is. */
const linesOf = (labels: readonly string[]): readonly string[] =>
  labels.length > 1 ? labels : labels.flatMap((label) => label.split(/ (?=\[)/));

function nodeOf(state: ChartState): ElkNode {
  const id = stateId(state.path);
  const width = state.name.length * NAME_CHAR_WIDTH + 28;
  if (state.states.length === 0) return { id, width: Math.max(72, width), height: 34 };
  const dot = state.initial === undefined ? [] : [{ id: dotId(state.path), width: 9, height: 9 }];
  return {
    id,
    children: [...dot, ...state.states.map(nodeOf)],
    labels: [{ text: state.name, width, height: 18 }],
    layoutOptions: { ...SPACING, 'elk.padding': '[top=32,left=14,bottom=14,right=14]' },
  };
}

function edgesOf({ root, arrows }: Chart): ElkExtendedEdge[] {
  const transitions = arrows.map(({ from, to, labels }, index) => {
    const lines = linesOf(labels);
    const width = Math.max(...lines.map((line) => line.length)) * LABEL_CHAR_WIDTH + 8;
    const label = {
      text: lines.join('\n'),
      width,
      height: lines.length * LABEL_LINE_HEIGHT + 4,
      layoutOptions: { 'elk.edgeLabels.inline': 'true' },
    };
    return { id: `arrow ${index}`, sources: [stateId(from)], targets: [stateId(to)], labels: [label] };
  });
  const initials = descend(root).flatMap(({ path, initial, states }) =>
    states
      .filter(({ name }) => name === initial)
      .map((first) => ({ id: `start ${path}`, sources: [dotId(path)], targets: [stateId(first.path)] })),
  );
  return [...transitions, ...initials];
}

const boxOf = ({ x = 0, y = 0, width = 0, height = 0 }: Partial<Box> = {}): Box => ({ x, y, width, height });

let elk: InstanceType<typeof ELK> | undefined;

async function draw(chart: Chart, direction: 'RIGHT' | 'DOWN'): Promise<Drawing> {
  elk ??= new ELK({ workerUrl: 'elk-worker.js' });
  const graph = await elk.layout<ElkNode>({
    id: 'chart',
    children: [nodeOf(chart.root)],
    edges: edgesOf(chart),
    layoutOptions: {
      ...SPACING,
      'elk.algorithm': 'layered',
      'elk.direction': direction,
      'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
      'elk.padding': '[top=2,left=2,bottom=2,right=2]',
      'elk.json.shapeCoords': 'ROOT',
      'elk.json.edgeCoords': 'ROOT',
    },
  });
  const boxes = new Map<string, Box>();
  const collect = (node: ElkNode): void => {
    boxes.set(node.id, boxOf(node));
    node.children?.forEach(collect);
  };
  collect(graph);
  const states = descend(chart.root);
  const regions = new Set(states.flatMap((state) => (state.type === 'parallel' ? state.states : [])));
  return {
    ...boxOf(graph),
    states: states.map((state) => ({
      ...boxOf(boxes.get(stateId(state.path))),
      state,
      isRegion: regions.has(state),
    })),
    initialDots: states.flatMap(({ path }) => boxes.get(dotId(path)) ?? []),
    arrows: (graph.edges ?? []).map(({ sections = [], labels: [label] = [] }, index) => ({
      from: chart.arrows[index]?.from,
      to: chart.arrows[index]?.to,
      points: sections.flatMap(({ startPoint, bendPoints = [], endPoint }) => [
        startPoint,
        ...bendPoints,
        endPoint,
      ]),
      label: label && { ...boxOf(label), lines: label.text?.split('\n') ?? [] },
    })),
  };
}

/** Text gets hard to read below this. */
export const MIN_SCALE = 0.8;

/** Left to right if that fits the width, and otherwise whichever way is narrower. */
export async function layOut(chart: Chart, width: number): Promise<Drawing> {
  const across = await draw(chart, 'RIGHT');
  if (across.width * MIN_SCALE <= width) return across;
  const down = await draw(chart, 'DOWN');
  return down.width < across.width ? down : across;
}
