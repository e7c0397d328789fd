export { toMermaid } from './chart/mermaid.ts';
export { OWN_MACHINES, type OwnMachineName } from './chart/own-machines.ts';
export { toStatelyJson } from './chart/stately-json.ts';
export { Inspector } from './inspector.ts';
