import { once } from 'node:events';
import { defineController, TerminalError } from 'kubeactor';
import { Registry } from 'prom-client';
import { describe, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Widget } from './fixtures/widget.ts';
import { echoController, loopbackPort, Scene, WIDGET_WATCH } from './scene.ts';

/** Each series, as it is written, with its value. */
function seriesOf(page: string): Record<string, number> {
  const samples = [...page.matchAll(/^([^#\s]\S*) (\S+)$/gm)];
  return Object.fromEntries(samples.map(([, series = '', value]) => [series, Number(value)]));
}

describe.concurrent('metrics', () => {
  it("count every outcome under controller-runtime's names, and name no key", async (test) => {
    const scene = await Scene.open(test);
    const known = new Set<string>();
    const controller = defineController(Widget, {
      name: 'w',
      workers: 3,
      timeoutMs: 3_000,
      async reconcile({ metadata: { name } }, ctx) {
        if (known.has(name)) return;
        known.add(name);
        if (name === 'failing') throw new Error('once');
        if (name === 'terminal') throw new TerminalError('for good');
        if (name === 'slow') await once(ctx.signal, 'abort');
        ctx.signal.throwIfAborted();
        return name === 'requeued' ? { requeue: true } : { requeueAfterMs: 10 };
      },
    });
    for (const name of ['failing', 'terminal', 'slow', 'requeued', 'delayed'])
      await scene.widgets.create(name);
    const port = await loopbackPort();
    const { proxy } = await scene.start(controller, { metricsBindAddress: port.address, leaderElect: true });
    await scene.status('delayed', { observedGeneration: 1 });
    await eventually(() => test.expect(proxy.open({ ...WIDGET_WATCH, code: 200 })).toHaveLength(1));
    proxy.cut(WIDGET_WATCH);

    const queue = '{name="w",controller="w"}';
    const some = test.expect.toSatisfy((value: number) => value > 0);
    const page = await eventually(async () => {
      const { body } = await port.get('/metrics');
      test.expect(seriesOf(body)).toMatchObject({
        'controller_runtime_reconcile_total{controller="w",result="success"}': 4,
        'controller_runtime_reconcile_total{controller="w",result="error"}': 3,
        'controller_runtime_reconcile_total{controller="w",result="requeue"}': 1,
        'controller_runtime_reconcile_total{controller="w",result="requeue_after"}': 1,
        'controller_runtime_reconcile_errors_total{controller="w"}': 3,
        'controller_runtime_terminal_reconcile_errors_total{controller="w"}': 1,
        'controller_runtime_reconcile_timeouts_total{controller="w"}': 1,
        'controller_runtime_reconcile_time_seconds_count{controller="w"}': 9,
        'controller_runtime_active_workers{controller="w"}': 0,
        'controller_runtime_max_concurrent_reconciles{controller="w"}': 3,
        [`workqueue_depth${queue}`]: 0,
        [`workqueue_adds_total${queue}`]: 9,
        [`workqueue_retries_total${queue}`]: 2,
        [`workqueue_queue_duration_seconds_count${queue}`]: 9,
        [`workqueue_work_duration_seconds_count${queue}`]: 9,
        [`workqueue_unfinished_work_seconds${queue}`]: 0,
        [`workqueue_longest_running_processor_seconds${queue}`]: 0,
        'leader_election_master_status{name="w-leader"}': 1,
        [`rest_client_requests_total{code="200",method="PATCH",host="${new URL(proxy.url).host}"}`]: some,
        'kubeactor_status_update_total{kind="Widget"}': some,
        'kubeactor_status_update_success_total{kind="Widget"}': some,
        'kubeactor_status_update_duration_seconds_count{kind="Widget",error="false"}': some,
        'kubeactor_actors{controller="w",machine="syncer",state="running.idle"}': some,
        'kubeactor_looping_keys{controller="w"}': 0,
        'kubeactor_watch_restarts_total{kind="Widget"}': some,
      });
      return body;
    });
    test.expect(page).not.toContain(scene.namespace);
  });

  it("of two managers add up in the user's registry, and a stopped one's gauges go", async (test) => {
    const registry = new Registry();
    const replicas = [];
    for (const scene of [await Scene.open(test), await Scene.open(test)]) {
      await scene.widgets.create('a');
      replicas.push(await scene.start(echoController(), { registry }));
    }
    const expectSeries = (passes: number, workers: number): Promise<void> =>
      eventually(async () => {
        test.expect(seriesOf(await registry.metrics())).toMatchObject({
          'controller_runtime_reconcile_total{controller="widgets",result="success"}': passes,
          'controller_runtime_max_concurrent_reconciles{controller="widgets"}': workers,
        });
      });

    await expectSeries(2, 16);
    await replicas[0]?.manager.stop();
    await expectSeries(2, 8);
  });
});
