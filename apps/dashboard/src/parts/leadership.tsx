import type { LeadershipSnapshot } from '@kubeactor/inspector/api';
import { Card } from './card.tsx';

function roleOf({ mode, state }: LeadershipSnapshot): readonly [label: string, tone: string] {
  if (state.startsWith('running.active')) return [mode === 'shard' ? 'Shard member' : 'Leader', 'good'];
  if (state.startsWith('running')) return [mode === 'shard' ? 'Joining' : 'Standby', 'queued'];
  return state === 'deposed' ? ['Lost its Lease', 'bad'] : ['Stopped', 'queued'];
}

export function Leadership({ leadership }: { leadership: LeadershipSnapshot | undefined }) {
  if (!leadership) {
    return (
      <Card title="Leadership" aside={<span class="badge queued">No election</span>}>
        <p class="empty">This replica holds no Lease, and works on every key.</p>
      </Card>
    );
  }
  const { mode, identity, holder, members = [] } = leadership;
  const [role, tone] = roleOf(leadership);
  const replicas = new Set([...(mode === 'shard' ? members : holder ? [holder] : []), identity]);
  return (
    <Card
      title={mode === 'shard' ? 'Shard group' : 'Leadership'}
      aside={<span class={`badge ${tone}`}>{role}</span>}
    >
      <ul class="rows">
        {[...replicas].map((replica) => (
          <li key={replica}>
            <span class="mono">{replica}</span>
            <span class="muted">
              {[replica === identity && 'this replica', replica === holder && 'holds the Lease']
                .filter(Boolean)
                .join(', ')}
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
