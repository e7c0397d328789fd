export { toMermaid } from './chart/mermaid.ts';
export { toStatelyJson } from './chart/stately-json.ts';
export { Inspector } from './inspector.ts';
