import type { KeyDetail, KeyRow } from '@kubeactor/inspector/api';
import { ago, causeText, countdown, duration } from '../format.ts';
import { Card, Fact } from '../parts/card.tsx';
import { HealthBadge } from '../parts/health.tsx';
import { PassList } from '../parts/pass-list.tsx';
import { usePoll } from '../poll.ts';
import { keysHref, queryOf } from '../route.ts';
import { Statechart } from '../statechart/statechart.tsx';

/** Often enough for a countdown. One key's answer is cheap. */
const PERIOD_MS = 400;

function nextPassOf(
  { nextWakeAt, state, lastError, syncingSince }: KeyRow,
  nowMs: number,
): readonly [when: string, note?: string] {
  if (state.endsWith('queued')) return ['When a worker is free'];
  if (state.endsWith('signalled')) return ['Right after this one'];
  if (nextWakeAt) return [countdown(nextWakeAt, nowMs), 'or sooner, on a change'];
  if (syncingSince) return ['Not yet known'];
  return lastError === undefined ? ['On a change'] : ['On a change', 'it will not be retried'];
}

function Summary({ row, nowMs }: { row: KeyRow; nowMs: number }) {
  const { cause, syncingSince, lastPass, retry, grace = [], lastError } = row;
  const [next, note] = nextPassOf(row, nowMs);
  return (
    <section class="card" aria-label="Summary">
      <dl class="facts summary">
        <Fact label={syncingSince ? 'Why it is running' : 'Why it last ran'}>
          {cause ? causeText(cause) : 'It has not run'}
        </Fact>
        {syncingSince ? (
          <Fact label="Running for">{duration(nowMs - Date.parse(syncingSince))}</Fact>
        ) : (
          <Fact label="Last pass" note={lastPass && `took ${duration(lastPass.durationMs)}`}>
            {lastPass ? ago(lastPass.startedAtMs, nowMs) : 'None'}
          </Fact>
        )}
        <Fact label="Failures in a row">{retry?.count ?? (lastError === undefined ? 0 : 'Not retried')}</Fact>
        <Fact label={lastError === undefined ? 'Next pass' : 'Next try'} note={note}>
          {next}
        </Fact>
        <Fact label="Grace">
          {grace.length === 0 && 'None'}
          {grace.map(({ action, until }) => (
            <div key={action}>
              ends {countdown(until, nowMs)}
              <small>after {action}</small>
            </div>
          ))}
        </Fact>
      </dl>
      {lastError !== undefined && (
        <p class="last-error">
          <b>Last error</b>
          <span class="mono">{lastError}</span>
        </p>
      )}
    </section>
  );
}

export function KeyView({ controller, name }: { controller: string; name: string }) {
  const subject = queryOf({ controller, key: name });
  const detail = usePoll<KeyDetail>(`api/key${subject}`, PERIOD_MS);
  if (!detail) return null;
  const { row, actors, passes, nowMs } = detail;
  return (
    <>
      <div class="title">
        <a href={keysHref({ controller })}>{controller}</a>
        <span class="muted">›</span>
        <h1 class="mono">{name}</h1>
        {row && <HealthBadge health={row.health} />}
        <a class="end" href={`./stately${subject}`}>
          Show in Stately
        </a>
      </div>
      {row ? (
        <>
          <Summary row={row} nowMs={nowMs} />
          <div class="with-side">
            <div class="stack">
              {actors.map((view) => (
                <Statechart key={view.title} view={view} />
              ))}
            </div>
            <Card title="Recent passes">
              <PassList passes={passes} nowMs={nowMs} />
            </Card>
          </div>
        </>
      ) : (
        <p class="card empty">
          This key is not known here. It was deleted, has not come yet, or belongs to another replica.
        </p>
      )}
    </>
  );
}
