import { statSync } from 'node:fs';
import { run } from 'kubeactor';
import { poolFolder } from './pool-folder.ts';
import { addEndpointSyncer } from './syncer.ts';

await run([], {
  setup(manager) {
    const folder = process.env.POOL_FOLDER ?? '';
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new Error(`POOL_FOLDER must name the folder that Traefik watches, and "${folder}" is no folder.`);
    }
    addEndpointSyncer(manager, poolFolder(folder));
  },
});
