import { controllerOf } from '@kubeactor/core';
import { toCrd, type ObjectOf } from 'kubeactor';
import { ConfigMap, Event } from 'kubeactor/kinds';
import { formatNumber, type Result } from '../harness/report.ts';
import { WRITE } from '../harness/requests.ts';
import { check, using, type Bench } from '../harness/scenario.ts';
import { Server } from '../harness/server.ts';
import { Greeting } from '../programs/greeting.ts';
import type { Figures } from '../protocol.ts';

const KINDS = [Greeting, ConfigMap, Event];

function isDone({ metadata, spec, status }: ObjectOf<typeof Greeting>): boolean {
  return (
    status?.length === spec.message.length &&
    status.observedGeneration === metadata.generation &&
    status.conditions?.[0]?.status === 'True'
  );
}

async function checkEndState(server: Server, namespace: string, count: number): Promise<void> {
  const maps = await server.list(ConfigMap, namespace);
  const messages = new Map(maps.map((map) => [controllerOf(map)?.uid, map.data?.message]));
  const right = (await server.list(Greeting, namespace)).filter(
    (greeting) => isDone(greeting) && messages.get(greeting.metadata.uid) === greeting.spec.message,
  );
  check('Greetings with their ConfigMap and status', right.length, count);
  check('ConfigMaps', maps.length, count);
}

async function runOnce(
  bench: Bench,
  server: Server,
  program: string,
  { count, restarts }: { readonly count: number; readonly restarts: boolean },
): Promise<Figures> {
  const settings = { ...(await server.newPlace()), count };
  await server.seed(Greeting, settings.namespace, [0, count], (name) => ({
    spec: { message: `Hello, ${name}` },
  }));
  const { finished } = await server.watchUntil(Greeting, settings, isDone);
  const requestsSince = await server.countRequests(KINDS);
  const figures = await using(bench.start(program, settings), async (contender) => {
    await contender.during(finished);
    const wallMs = contender.elapsedMs;
    const requests = await contender.during(requestsSince());
    return {
      wallMs,
      ...(await contender.report()),
      requests: requests.count(),
      writes: requests.count({ verb: WRITE }),
      conflicts: requests.count({ code: /409/ }),
    };
  });
  await checkEndState(server, settings.namespace, count);
  if (!restarts) return figures;

  const requestsSinceRestart = await server.countRequests(KINDS);
  return using(bench.start(program, settings, { profile: false }), async (contender) => {
    await contender.hear('done');
    const requests = await contender.during(requestsSinceRestart());
    return { ...figures, restartWrites: requests.count({ verb: WRITE }) };
  });
}

/** Custom objects that each get a ConfigMap and a status, beside a controller on stock client-node. */
export function greetings(bench: Bench): Promise<Result[]> {
  const count = bench.size(2_000);
  const work = `${formatNumber(count)} custom objects`;
  return using(Server.start(), async (server) => {
    await server.plane.kubectl(['create', '--filename=-'], JSON.stringify(toCrd(Greeting)));
    await server.untilServed(Greeting);
    const { kubeactor: ours, 'client-node': stock } = await bench.alternate(work, {
      kubeactor: () => runOnce(bench, server, 'kubeactor-greetings', { count, restarts: true }),
      'client-node': () => runOnce(bench, server, 'stock-greetings', { count, restarts: false }),
    });
    const exactly = (what: string, figure: string, limit: number) =>
      ({ what, measured: ours.max(figure), bound: '=', limit }) as const;
    return [
      {
        work,
        sides: [ours, stock],
        targets: [
          {
            what: 'Wall, against client-node',
            measured: ours.ratio('wallMs', stock),
            bound: '≤',
            limit: 0.4,
            unit: '×',
          },
          {
            what: 'CPU, against client-node',
            measured: ours.ratio('cpuMs', stock),
            bound: '≤',
            limit: 0.25,
            unit: '×',
          },
          exactly('Passes', 'passes', count),
          exactly('Writes', 'writes', 2 * count),
          exactly('Conflicts', 'conflicts', 0),
          exactly('Writes after a restart', 'restartWrites', 0),
        ],
      },
    ];
  });
}
