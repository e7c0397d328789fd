import type { KeyRow } from '@kubeactor/inspector/api';
import { ago, causeText, countdown, duration } from '../format.ts';
import { keyHref } from '../route.ts';
import { HealthBadge } from './health.tsx';

function detailOf({ lastError, syncingSince, grace, cause }: KeyRow, nowMs: number): string {
  if (lastError !== undefined) return lastError;
  if (syncingSince) return `Running for ${duration(nowMs - Date.parse(syncingSince))}`;
  if (grace) return `Waits out the grace of ${grace.map(({ action }) => action).join(', ')}`;
  return causeText(cause ?? '');
}

/** The arrow keys move between the rows' links. */
function moveFocus(event: KeyboardEvent): void {
  const row = (event.target as Element).closest('tr');
  const next =
    event.key === 'ArrowDown'
      ? row?.nextElementSibling
      : event.key === 'ArrowUp' && row?.previousElementSibling;
  if (!next) return;
  event.preventDefault();
  next.querySelector('a')?.focus();
}

export function KeyTable({ rows, nowMs }: { rows: readonly KeyRow[]; nowMs: number }) {
  return (
    <div class="scroll">
      <table class="keys">
        <thead>
          <tr>
            <th class="key">Key</th>
            <th class="controller">Controller</th>
            <th>State</th>
            <th class="detail">Error or cause</th>
            <th class="number narrow">Failures</th>
            <th class="number">Last pass</th>
            <th class="number narrow">Took</th>
            <th class="number">Next</th>
          </tr>
        </thead>
        <tbody onKeyDown={moveFocus}>
          {rows.map((row) => {
            const { controller, key, health, retry, lastPass, nextWakeAt } = row;
            const detail = detailOf(row, nowMs);
            return (
              <tr key={keyHref(controller, key)}>
                <td title={key}>
                  <a class="mono" href={keyHref(controller, key)}>
                    {key}
                  </a>
                </td>
                <td title={controller}>{controller}</td>
                <td>
                  <HealthBadge health={health} />
                </td>
                <td class={health === 'failing' ? 'error-text' : 'muted'} title={detail}>
                  {detail}
                </td>
                <td class="number">{retry?.count}</td>
                <td class="number">{lastPass && ago(lastPass.startedAtMs, nowMs)}</td>
                <td class="number">{lastPass && duration(lastPass.durationMs)}</td>
                <td class="number">{nextWakeAt && countdown(nextWakeAt, nowMs)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
