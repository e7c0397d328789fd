import { defineResource, type ObjectOf } from '@kubeactor/core';
import { z } from 'zod';

const schemas = {
  spec: z.object({ text: z.string().default(''), uses: z.string().optional(), size: z.int().optional() }),
  status: z.object({ text: z.string().optional() }),
};

/** Kinds for tests of the engine, one of each scope. */
export const Gadget = defineResource({ group: 'engine.test', version: 'v1', kind: 'Gadget', ...schemas });
export type Gadget = ObjectOf<typeof Gadget>;

export const Fleet = defineResource({
  group: 'engine.test',
  version: 'v1',
  kind: 'Fleet',
  scope: 'Cluster',
  ...schemas,
});
