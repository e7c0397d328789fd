// Prints the outcome of fetching each of the dashboard's files, and logs through the default logger.
/* global console, fetch */
import { createManager } from 'kubeactor';

async function main() {
  const manager = createManager({ controllers: [], inspectorBindAddress: '127.0.0.1:0', logFormat: 'text' });
  await manager.start();
  const paths = ['/', '/app.js', '/style.css', '/elk-worker.js', '/api/overview'];
  const responses = await Promise.all(paths.map((path) => fetch(`${manager.inspectorUrl}${path}`)));
  const served = await Promise.all(
    responses.map(async (response) => response.ok && (await response.text()).length > 0),
  );
  console.log(`served: ${served.join()}`);
  await manager.stop();
}

void main();
