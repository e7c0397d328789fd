import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigMap } from 'kubeactor/kinds';
import { filter, firstValueFrom, share } from 'rxjs';
import { formatNumber, ratioTarget, type Result } from '../harness/report.ts';
import { using, type Bench } from '../harness/scenario.ts';
import type { Server } from '../harness/server.ts';
import { Greeting } from '../programs/greeting.ts';
import { nameOf, type Figures } from '../protocol.ts';
import { isDone, withGreetings } from './greetings.ts';

/** Lets the status be written, so that each edit finds the operator idle. */
const PAUSE_MS = 15;

/** From sending each edit until the harness's own watch shows the child's change. */
async function timeEdits(
  { cluster }: Server,
  namespace: string,
  count: number,
  edits: number,
): Promise<number[]> {
  const { resourceVersion } = await cluster.list({ type: ConfigMap, namespace, limit: 1 }, () => undefined);
  const events = cluster.watch({ type: ConfigMap, namespace, resourceVersion }).pipe(share());
  const keptOpen = events.subscribe({ error: () => undefined });
  const times: number[] = [];
  for (let edit = 0; edit < edits; edit++) {
    const message = `Edit ${edit}`;
    const written = events.pipe(
      filter((event) => 'object' in event && (event.object as ConfigMap).data?.message === message),
    );
    await sleep(PAUSE_MS);
    const sentAtMs = performance.now();
    await Promise.all([
      firstValueFrom(written).then(() => times.push(performance.now() - sentAtMs)),
      cluster.request({
        verb: 'patch',
        type: Greeting,
        namespace,
        name: nameOf(edit % count),
        body: { spec: { message } },
      }),
    ]);
  }
  keptOpen.unsubscribe();
  return times.sort((a, b) => a - b);
}

/** An edit's way to its child's write, on an idle operator. */
export function latency(bench: Bench): Promise<Result[]> {
  const [count, edits] = [bench.size(100), bench.size(500)];
  const work = `${formatNumber(edits)} edits, one at a time`;
  return withGreetings(async (server) => {
    const run = (program: string) => async (): Promise<Figures> => {
      const settings = { ...(await server.newPlace()), count };
      await server.seed(Greeting, settings.namespace, [0, count], () => ({ spec: { message: 'Hello' } }));
      const { finished } = await server.watchUntil(Greeting, settings, isDone);
      return using(bench.start(program, settings), async (contender) => {
        await contender.during(finished);
        const times = await contender.during(timeEdits(server, settings.namespace, count, edits));
        const at = (share: number): number => times[Math.ceil(share * edits) - 1] ?? NaN;
        return {
          wallMs: contender.elapsedMs,
          medianMs: at(0.5),
          p99Ms: at(0.99),
          ...(await contender.report()),
        };
      });
    };
    const sides = await bench.alternate(work, {
      kubeactor: run('kubeactor-greetings'),
      floor: run('floor-greetings'),
    });
    const notes = Object.values(sides).map(
      (series) =>
        `for ${series.side}, the median is ${formatNumber(series.median('medianMs'), 1)} ms, and the 99th percentile ${formatNumber(series.median('p99Ms'), 1)} ms.`,
    );
    const targets = [
      ratioTarget('99th percentile, against the floor', sides.kubeactor.ratio('p99Ms', sides.floor), 1.5),
    ];
    return [{ work, sides: Object.values(sides), targets, notes }];
  });
}
