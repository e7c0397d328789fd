import { statSync } from 'node:fs';
import type { Manager, Permission } from 'kubeactor';
import { EndpointSlice, Service } from 'kubeactor/kinds';
import { poolFolder } from './pool-folder.ts';
import { addEndpointSyncer } from './syncer.ts';

/** A supervisor declares no kinds, so `kubeactor manifests` is told here which informers it uses. */
export const rbac: Permission[] = [
  { kind: Service, verbs: ['watch'] },
  { kind: EndpointSlice, verbs: ['watch'] },
];

export function setup(manager: Manager): void {
  const folder = process.env.POOL_FOLDER ?? '';
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`POOL_FOLDER must name the folder that Traefik watches, and "${folder}" is no folder.`);
  }
  addEndpointSyncer(manager, poolFolder(folder));
}

export default [];
