// Prints what the in-memory cluster says to a short and a long timeout, under a rule that compares durations.
import { defineResource } from 'kubeactor';
import { createTestEnv } from 'kubeactor/testing';
import { z } from 'zod';

const rules = [{ rule: "self <= duration('1h')", message: 'is over an hour' }];
const Check = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Check',
  spec: z.object({
    timeout: z.string().meta({ crd: { format: 'duration' }, 'x-kubernetes-validations': rules }),
  }),
});

const env = await createTestEnv({ controllers: [] });
for (const timeout of ['5m', '2h']) {
  const created = env.create(Check, { metadata: { name: timeout }, spec: { timeout } });
  console.log(await created.then(() => 'created', String));
}
await env.stop();
