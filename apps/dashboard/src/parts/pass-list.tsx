import type { PassRecord } from '@kubeactor/inspector/api';
import { ago, causeText, duration } from '../format.ts';

const OUTCOMES: Readonly<Record<PassRecord['outcome'], readonly [label: string, tone: string]>> = {
  success: ['Succeeded', 'good'],
  error: ['Failed', 'bad'],
  requeue: ['Asked to run again', 'looping'],
  requeue_after: ['Set a timer', 'waiting'],
};

function Pass({ pass, nowMs }: { pass: PassRecord; nowMs: number }) {
  const { cause, startedAtMs, durationMs, error, writes, steps } = pass;
  const [outcome, tone] = OUTCOMES[pass.outcome];
  const startedAt = new Date(startedAtMs).toISOString();
  return (
    <li class={tone}>
      <div class="spread">
        <b>{causeText(cause)}</b>
        <time dateTime={startedAt} title={startedAt}>
          {ago(startedAtMs, nowMs)}
        </time>
      </div>
      <p class="muted">
        {outcome} · {duration(durationMs)}
        {writes.length === 0 && ' · wrote nothing'}
      </p>
      {error !== undefined && <p class="error-text">{error}</p>}
      {steps.length > 0 && <p class="mono muted">{steps.join(' → ')}</p>}
      {writes.map((write, index) => (
        <p key={index} class="mono write">
          {write}
        </p>
      ))}
    </li>
  );
}

export function PassList({ passes, nowMs }: { passes: readonly PassRecord[]; nowMs: number }) {
  if (passes.length === 0) return <p class="empty">No pass has ended yet.</p>;
  return (
    <ol class="passes">
      {passes.map((pass, index) => (
        <Pass key={index} pass={pass} nowMs={nowMs} />
      ))}
    </ol>
  );
}
