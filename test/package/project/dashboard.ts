// Prints the status of each of the dashboard's files, and of its data.
import { createManager } from 'kubeactor';

const manager = createManager({ controllers: [], inspectorBindAddress: ':0', logLevel: 'error' });
await manager.start();
const paths = ['/', '/app.js', '/style.css', '/elk-worker.js', '/api/overview'];
const responses = await Promise.all(
  paths.map((path) => fetch(`${manager.inspectorUrl}${path}`, { method: 'HEAD' })),
);
console.log(JSON.stringify(responses.map(({ status }) => status)));
await manager.stop();
