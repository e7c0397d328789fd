// The operator under test. The soak runs two of these, and hears of their heaps over IPC.
import { defineController, run } from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { Counter } from './counter.ts';

const HEAP_PERIOD_MS = 2_000;

const counters = defineController(Counter, {
  owns: [ConfigMap],
  async reconcile({ spec }, ctx) {
    await ctx.apply(ConfigMap, { data: { value: String(spec.value) } });
    ctx.setStatus({ value: spec.value });
    ctx.setCondition({ type: 'Ready', status: true, reason: 'Published' });
  },
  // The soak runs no garbage collector, so a finalizer that is skipped leaves a child behind to be found.
  async finalize({ metadata }, ctx) {
    await ctx.delete(ConfigMap, { name: metadata.name });
  },
});

setInterval(() => {
  globalThis.gc?.();
  process.send?.(process.memoryUsage().heapUsed);
}, HEAP_PERIOD_MS).unref();
process.on('disconnect', () => process.exit(1)).channel?.unref();

await run([counters]);
