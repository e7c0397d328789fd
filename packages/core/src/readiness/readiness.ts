import type { KubeObject } from '../api/object.ts';
import { groupIn } from '../api/resource.ts';
import { BUILT_IN_RULES } from './built-in.ts';
import { CURRENT, Fields, inProgress, type Readiness } from './fields.ts';

export type { Readiness };

/** Judges an object by kstatus's rules. `nowMs` matters only for a Pod that no node takes. */
export function readinessAt(object: KubeObject, nowMs: number): Readiness {
  const { apiVersion, kind, metadata } = object;
  if (metadata.deletionTimestamp) return { status: 'Terminating', message: 'It is being deleted' };
  const fields = new Fields(object);
  const observed = fields.number('status.observedGeneration');
  if (metadata.generation !== undefined && observed !== undefined && observed !== metadata.generation)
    return inProgress('Its controller has yet to see its latest spec');

  const standard = fields.conditions.find(
    ({ type, status }) => status === 'True' && (type === 'Reconciling' || type === 'Stalled'),
  );
  if (standard?.type === 'Stalled') return { status: 'Failed', message: standard.explanation };
  if (standard) return inProgress(standard.explanation);

  const group = groupIn(apiVersion);
  const rule = BUILT_IN_RULES.get(`${group === 'extensions' ? 'apps' : group}/${kind}`);
  if (rule) return rule(fields, nowMs);
  const ready = fields.condition('Ready');
  return ready?.status === 'False' || ready?.status === 'Unknown' ? inProgress(ready.explanation) : CURRENT;
}
