// Imports the entry that is its argument, and prints what that loaded and what it started.
import { Session } from 'node:inspector';

const activity = (): string[] => [...process.getActiveResourcesInfo(), ...process.eventNames().map(String)];

// Whatever Node itself sets up at a first import is not the package's doing.
await import('zod');
await new Promise(setImmediate);
const before = activity();
await import(process.argv[2] ?? '');
await new Promise(setImmediate);
const after = activity();

const loaded: string[] = [];
const session = new Session();
session.connect();
session.on('Debugger.scriptParsed', ({ params }) => loaded.push(params.url));
session.post('Debugger.enable');

console.log(JSON.stringify({ loaded, started: after.filter((each) => !before.includes(each)) }));
