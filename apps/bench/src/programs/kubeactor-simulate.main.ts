import { defineController } from 'kubeactor';
import { simulate } from 'kubeactor/testing';
import { settings, tell } from './channel.ts';
import { Greeting, greetingOptions } from './greeting.ts';

const startedAtMs = performance.now();
const { runs, faults } = await simulate({
  controllers: () => [defineController(Greeting, greetingOptions)],
  runs: settings.count,
  seed: 1,
  async scenario(env) {
    for (const message of ['Hello', 'Hello again']) {
      await env.apply(Greeting, { metadata: { namespace: 'default', name: 'hello' }, spec: { message } });
      await env.settle();
    }
  },
});
tell('done', { wallMs: performance.now() - startedAtMs, runs, faults });
