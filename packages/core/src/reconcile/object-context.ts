import type { KubeObject } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { timestamp } from '../base/clock.ts';
import { byController } from '../cache/query.ts';
import type { EventInput } from '../client/event-recorder.ts';
import { ClientMethods } from '../client/methods.ts';
import { conditionOf, type ConditionInput } from '../client/status/conditions.ts';
import type { ObjectDefaults } from './children.ts';
import type { Context } from './context.ts';
import type { PassCaller } from './pass-calls.ts';
import { composeContext } from './pass-context.ts';
import type { PendingStatus } from './pending-status.ts';

/** `ctx` for a pass over one object. */
export function objectContext(
  caller: PassCaller,
  object: KubeObject,
  defaults: ObjectDefaults,
  status: PendingStatus,
): Context {
  const { name, connection } = caller.environment;
  const { namespace, uid, generation } = object.metadata;
  const methods = new ClientMethods(connection, caller, defaults);
  const owned = async (kind: Resource): Promise<KubeObject[]> =>
    methods.search(kind, {
      namespace: kind.scope === 'Namespaced' ? namespace : undefined,
      index: { indexer: byController, value: uid },
    });
  return composeContext(caller, methods, {
    owned: (kind: Resource) => caller.track('owned', owned(kind)),
    setStatus(change: object): void {
      if (status.isClosed) caller.warnOfLateCall('setStatus');
      else status.add(change);
    },
    setCondition(input: ConditionInput): void {
      if (status.isClosed) caller.warnOfLateCall('setCondition');
      else status.addCondition(conditionOf(input, generation, timestamp(connection.runtime.clock)));
    },
    flushStatus: () => caller.track('flushStatus', status.flush()),
    event(event: EventInput): void {
      connection.events.record(name, object, event);
    },
  }) as Context;
}
