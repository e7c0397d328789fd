import type { ControllerSummary, Overview, WatchSnapshot } from '@kubeactor/inspector/api';
import { count, plural, sum } from '../format.ts';
import { ActivityChart } from '../parts/activity-chart.tsx';
import { Card, Fact } from '../parts/card.tsx';
import { HealthBar } from '../parts/health.tsx';
import { KeyTable } from '../parts/key-table.tsx';
import { Leadership } from '../parts/leadership.tsx';
import { usePoll } from '../poll.ts';
import { keysHref } from '../route.ts';

function Status({ state, isStandby }: { state: string; isStandby: boolean }) {
  if (!state.startsWith('running.working')) return <span class="badge slow">{state}</span>;
  return isStandby ? <span class="badge queued">Standing by</span> : <span class="badge good">Working</span>;
}

function Controller({ controller, isStandby }: { controller: ControllerSummary; isStandby: boolean }) {
  const { name, state, workers, busy, queued, counts, activity } = controller;
  const errors = sum(activity.errors);
  return (
    <Card title={name} aside={<Status state={state} isStandby={isStandby} />}>
      <div class="body">
        <dl class="facts">
          <Fact label="Keys">
            <a href={keysHref({ controller: name })}>{count(sum(Object.values(counts)))}</a>
          </Fact>
          <Fact label="Queue depth">{count(queued)}</Fact>
          <Fact label="Busy workers">
            {busy} <span class="muted">/ {workers}</span>
          </Fact>
          <Fact label="Passes, 5 min">{count(sum(activity.passes))}</Fact>
          <Fact label="Errors, 5 min">
            <span class={errors > 0 ? 'error-text' : ''}>{count(errors)}</span>
          </Fact>
        </dl>
        <HealthBar controller={name} counts={counts} />
        <ActivityChart activity={activity} />
      </div>
    </Card>
  );
}

function Watches({ watches }: { watches: readonly WatchSnapshot[] }) {
  return (
    <Card title="Watches">
      {watches.length === 0 && <p class="empty">Nothing is watched.</p>}
      <ul class="rows">
        {watches.map(({ kind, namespace, selector, state, error }, index) => (
          <li key={index}>
            <span>
              <b>{kind}</b> <span class="muted">in {namespace ?? 'the whole cluster'}</span>{' '}
              <span class="mono muted">{selector}</span>
            </span>
            <span class={`dot ${error ? 'bad' : state.includes('watching') ? 'good' : 'slow'}`} title={state}>
              {state.split('.')[1] ?? state}
            </span>
            {error && <p class="error-text">{error}</p>}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function OverviewView() {
  const overview = usePoll<Overview>('api/overview');
  if (!overview) return null;
  const { controllers, troubled, watches, leadership, nowMs } = overview;
  const isStandby = leadership?.state.startsWith('running.standby') === true;
  const inTrouble = sum(controllers.map(({ counts }) => counts.failing + counts.looping + counts.slow));
  return (
    <>
      <h1>Overview</h1>
      <div class="tiles">
        {controllers.map((controller) => (
          <Controller key={controller.name} controller={controller} isStandby={isStandby} />
        ))}
      </div>
      <Card
        title="Needs attention"
        aside={inTrouble > 0 && <a href={keysHref()}>{plural(inTrouble, 'key')}</a>}
      >
        {troubled.length > 0 ? (
          <KeyTable rows={troubled} nowMs={nowMs} />
        ) : (
          <p class="empty">No key is failing, looping or long-running.</p>
        )}
      </Card>
      <div class="tiles">
        <Watches watches={watches} />
        <Leadership leadership={leadership} />
      </div>
    </>
  );
}
