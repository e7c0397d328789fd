import { resolveRef } from '../client/body.ts';
import { mayWrite, NotLeaderError, type Caller } from '../client/caller.ts';
import { keyOf, type KubeObject, type Ref } from '../resource/object.ts';
import type { Resource } from '../resource/resource.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Logger } from '../runtime/logger.ts';
import type { StatusHandlers } from './handlers.ts';
import type { AnyStatusMutator, StatusMutator } from './mutator.ts';

export interface StatusWriter {
  /**
   * Hands an update over to be written in the background, where a failure is logged and counted. Resolves to
   * true at once, or, with too many updates waiting, when there is room. False means that it was dropped,
   * because this replica does not lead or has stopped.
   */
  send<T extends KubeObject>(
    kind: Resource<T, KubeObject>,
    ref: Ref,
    mutator: NoInfer<StatusMutator<T>>,
  ): Promise<boolean>;
}

/** It is the sender that waits and not the update, so that a slow object's backlog holds up no other object. */
export function newStatusWriter(
  handlers: StatusHandlers,
  caller: Caller,
  maxWaiting: number,
  logger: Logger,
): StatusWriter {
  let waiting = 0;
  const senders: (() => void)[] = [];

  return {
    async send(kind, given, mutator) {
      const ref = resolveRef(kind, given);
      if (!mayWrite(caller)) return false;
      let wasDropped = false;
      void handlers
        .update(caller, kind, ref, [mutator as AnyStatusMutator])
        .catch((error: unknown) => {
          wasDropped = error instanceof NotLeaderError;
          logger[wasDropped ? 'debug' : 'error']('A status update failed', {
            kind: kind.kind,
            key: keyOf(ref),
            error: messageOf(error),
          });
        })
        .finally(() => {
          waiting--;
          senders.shift()?.();
        });
      if (++waiting <= maxWaiting) return true;
      await new Promise<void>((resolve) => senders.push(resolve));
      return !wasDropped && mayWrite(caller);
    },
  };
}
