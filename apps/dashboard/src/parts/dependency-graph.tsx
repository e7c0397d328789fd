import type { Dependency, KeyDetail } from '@kubeactor/inspector/api';
import { conditionText, count } from '../format.ts';
import { keyHref } from '../route.ts';
import { Card } from './card.tsx';

const EDGES: Readonly<Record<Dependency['relations'][number], string>> = {
  owner: 'owner',
  tracked: 'tracked',
  children: 'child',
  written: 'written',
};

function Node({ kind, name, cluster, relations, unready, isMissing, isDeleting, keys }: Dependency) {
  const trouble = isMissing ? 'Not found' : isDeleting ? 'Being deleted' : unready && conditionText(unready);
  return (
    <li>
      <div class="edge">
        <span>{relations.map((relation) => EDGES[relation]).join(', ')}</span>
      </div>
      <div class={`node ${cluster ? 'remote' : ''} ${trouble ? 'marked unready' : ''}`}>
        <b>{kind}</b> <span class="mono">{name}</span>
        {cluster && <small>on {cluster}</small>}
        {trouble && <small class="trouble">{trouble}</small>}
        {keys.map(({ controller, key }) => (
          <a key={keyHref(controller, key)} href={keyHref(controller, key)}>
            {controller} › {key}
          </a>
        ))}
      </div>
    </li>
  );
}

function Side({ name, label, nodes }: { name: string; label: string; nodes: readonly Dependency[] }) {
  if (nodes.length === 0) return null;
  return (
    <ul class={name} aria-label={label}>
      {nodes.map((node) => (
        <Node key={`${node.kind} ${node.name} ${node.cluster}`} {...node} />
      ))}
    </ul>
  );
}

/** The key in the middle, with what it reads on one side and what it makes on the other. */
export function DependencyGraph({ detail, name }: { detail: KeyDetail; name: string }) {
  const { dependencies, omittedDependencies: omitted, object } = detail;
  if (dependencies.length === 0) return null;
  const isMade = ({ relations }: Dependency): boolean =>
    relations.includes('children') || relations.includes('written');
  return (
    <Card title="Dependencies" aside={omitted > 0 && <span class="muted">and {count(omitted)} more</span>}>
      <div class="graph-frame">
        <div class="graph">
          <Side name="inputs" label="What it follows" nodes={dependencies.filter((node) => !isMade(node))} />
          <div class="node subject">
            <b>{object?.kind}</b> <span class="mono">{name}</span>
          </div>
          <Side name="outputs" label="What it makes" nodes={dependencies.filter(isMade)} />
        </div>
      </div>
    </Card>
  );
}
