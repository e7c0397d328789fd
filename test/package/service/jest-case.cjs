/* global expect, test */
const { defineAdmission, defineController, defineResource } = require('kubeactor');
const { ConfigMap } = require('kubeactor/kinds');
const { createTestEnv, simulate } = require('kubeactor/testing');
const { z } = require('zod');

const Greeting = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Greeting',
  spec: z.object({ message: z.string().regex(/^H/) }),
  status: z.object({ length: z.int() }),
});

const greetings = defineController(Greeting, {
  owns: [ConfigMap],
  async reconcile({ spec }, ctx) {
    await ctx.apply(ConfigMap, { data: { message: spec.message } });
    ctx.setStatus({ length: spec.message.length });
  },
});

const greet = (env) => env.apply(Greeting, { metadata: { name: 'hello' }, spec: { message: 'Hi' } });

test('publishes', async () => {
  const matchConditions = [{ name: 'named', expression: "object.metadata.name == 'refused'" }];
  const policy = defineAdmission(ConfigMap, {
    matchConditions,
    validate: (_, ctx) => ctx.deny('data', 'no'),
  });
  const env = await createTestEnv({ controllers: [greetings, policy] });
  env.fail({ kind: ConfigMap });
  await greet(env);
  await env.settle();
  expect((await env.get(ConfigMap, 'hello')).data).toStrictEqual({ message: 'Hi' });
  expect((await env.get(Greeting, 'hello')).status.length).toBe(2);
  await expect(env.create(ConfigMap, { metadata: { name: 'refused' } })).rejects.toThrow('data: no');
});

test('simulates', async () => {
  const report = await simulate({ controllers: () => [greetings], scenario: greet, runs: 10 });
  expect(report.runs).toBe(10);
}, 60_000);
