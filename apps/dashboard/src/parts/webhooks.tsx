import type { WebhooksView } from '@kubeactor/inspector/api';
import { count, duration } from '../format.ts';
import { Card, Fact } from './card.tsx';

/** The manager renews its own certificate months before this, and cert-manager about now. */
const EXPIRES_SOON_MS = 14 * 86_400_000;

function statusOf({ state }: WebhooksView, leftMs: number): readonly [label: string, tone: string] {
  if (state === undefined) return ['Not served', 'bad'];
  if (leftMs <= 0) return ['Certificate expired', 'bad'];
  if (state !== 'running.serving') return [state.startsWith('running') ? 'Starting' : 'Stopping', 'slow'];
  return leftMs < EXPIRES_SOON_MS ? ['Certificate expires soon', 'slow'] : ['Serving', 'good'];
}

function Hook({ hook }: { hook: WebhooksView['hooks'][number] }) {
  const { name, type, kind, reviews, denials, failures, recent, reviewsPerMinute } = hook;
  return (
    <li class="hook">
      <span>
        <b>{name}</b>
        <br />
        <span class="muted">
          {type}s {kind}
        </span>
      </span>
      <dl class="facts">
        <Fact label="Reviews / min" note={`${count(reviews)} in all`}>
          {count(Number(reviewsPerMinute.toFixed(1)))}
        </Fact>
        {type === 'convert' ? (
          <div />
        ) : (
          <Fact label="Denials, 5 min" note={`${count(denials)} in all`}>
            {count(recent.denials)}
          </Fact>
        )}
        <Fact label="Failures, 5 min" note={`${count(failures)} in all`}>
          <span class={recent.failures > 0 ? 'error-text' : ''}>{count(recent.failures)}</span>
        </Fact>
      </dl>
    </li>
  );
}

export function Webhooks({ webhooks, nowMs }: { webhooks: WebhooksView; nowMs: number }) {
  const { certificateExpiresAt: expiresAt, state, hooks } = webhooks;
  const leftMs = expiresAt ? Date.parse(expiresAt) - nowMs : Infinity;
  const [status, tone] = statusOf(webhooks, leftMs);
  return (
    <Card title="Webhooks" aside={<span class={`badge ${tone}`}>{status}</span>}>
      <ul class="rows">
        {hooks.map((hook) => (
          <Hook key={`${hook.type} ${hook.name}`} hook={hook} />
        ))}
        {state === undefined && (
          <li class="error-text">
            Nothing is checked or converted. Start the operator with --webhook-bind-address.
          </li>
        )}
        {expiresAt && (
          <li class="muted">
            The certificate{' '}
            {leftMs > 0 ? `expires in ${duration(leftMs)}` : `expired ${duration(-leftMs)} ago`}, on{' '}
            {expiresAt.slice(0, 10)}.
          </li>
        )}
      </ul>
    </Card>
  );
}
