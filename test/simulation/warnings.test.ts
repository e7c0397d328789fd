import { defineController } from '@kubeactor/core';
import { ConfigMap, Node, Secret } from '@kubeactor/core/kinds';
import { createTestEnv, simulate } from '@kubeactor/testing';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { greet, Greeting, greetings } from './greeting.ts';

let warnings: unknown[] = [];
beforeEach(() => {
  warnings = [];
  vi.spyOn(process, 'emitWarning').mockImplementation((text) => void warnings.push(text));
});
afterEach(() => void vi.restoreAllMocks());

describe('a failure rule', () => {
  it('that matches nothing gets a warning, and one that matches gets none', async () => {
    const env = await createTestEnv({ controllers: [greetings] });
    env.fail({ kind: ConfigMap });
    env.fail({ kind: Secret, code: 507 });
    await greet(env, 'hi');
    await env.settle();

    expect(warnings).toEqual([
      'env.fail({"kind":"Secret","code":507}) has failed nothing so far: the controllers did nothing that matches it.',
    ]);
  });

  it('gets that warning also when it was withdrawn, in a test that never settles', async () => {
    const env = await createTestEnv({ controllers: [greetings] });
    const withdraw = env.fail({ effect: 'creat bucket' });
    await greet(env, 'hi');
    await env.advance(0);
    withdraw();
    await env.stop();

    expect(warnings).toEqual([expect.stringContaining('"creat bucket"}) has failed nothing')]);
  });

  it('gets one warning in a whole simulation', async () => {
    await simulate({
      controllers: () => [greetings],
      runs: 20,
      async scenario(env) {
        env.fail({ kind: ConfigMap, name: 'hello' });
        env.fail({ kind: ConfigMap, name: 'helo' });
        await greet(env, 'hi');
        await env.settle();
      },
    });

    expect(warnings).toEqual([expect.stringContaining('"helo"}) has failed nothing')]);
  });

  it('has its misspelt field named', async () => {
    const env = await createTestEnv({ controllers: [greetings] });
    env.fail({ namespaces: 'other' } as object);

    expect(warnings).toEqual([expect.stringMatching(/^env.fail: "namespaces" .*Did you mean namespace\?/)]);
  });
});

describe('a field that the schema lacks', () => {
  it("is named when it is dropped from a controller's status", async () => {
    const careless = defineController(Greeting, {
      reconcile: (_greeting, ctx) => ctx.setStatus({ lenght: 2 } as object),
    });
    const env = await createTestEnv({ controllers: [careless] });
    await greet(env, 'hi');
    await env.settle();

    expect((await env.get(Greeting, 'hello'))?.status).not.toHaveProperty('lenght');
    expect(warnings).toEqual([
      'The in-memory cluster drops the unknown field "status.lenght" of a Greeting, as a real one does.',
    ]);
  });

  it('is named when a create loses it, and not when a patch removes it', async () => {
    const env = await createTestEnv({ controllers: [greetings] });
    const spec = { message: 'hi', colour: 'red' };
    await env.create(Greeting, { metadata: { name: 'a' }, spec });
    await env.patch(Greeting, 'a', { spec: { size: null } as object });
    await env.settle();

    expect(warnings).toEqual([expect.stringContaining('"spec.colour" of a Greeting')]);
  });

  it('is not named if setCondition has added it', async () => {
    const checker = defineController(Node, {
      reconcile: (_node, ctx) => ctx.setCondition({ type: 'Checked', status: true, reason: 'Fine' }),
    });
    const env = await createTestEnv({ controllers: [checker], strict: true });
    await env.create(Node, { metadata: { name: 'a' } });
    await env.settle();

    expect((await env.get(Node, 'a'))?.status?.conditions).toMatchObject([{ type: 'Checked' }]);
    expect(warnings).toEqual([]);
  });
});
