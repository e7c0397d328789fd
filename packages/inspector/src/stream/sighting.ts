// The allow-list. Whatever a stream says of an actor is built here, field by field, and nothing is copied whole.
import { retryMachine, statusMachine, syncerMachine, type ActorPlace } from '@kubeactor/core';
import type { AnyActorRef, AnyStateMachine, SnapshotStatus, StateValue } from 'xstate';
import { sourceName } from '../chart/chart.ts';
import { toStatelyJson } from '../chart/stately-json.ts';
import { machineOf } from './live-actors.ts';

/** What may be said of an actor. It holds no reference to the real one. */
export interface SeenActor {
  readonly sessionId: string;
  readonly name: string;
  readonly parent: SeenActor | undefined;
  readonly rootId: string;
  /** A machine config, as JSON text. */
  readonly definition: string;
}

export interface SeenSnapshot {
  readonly status: SnapshotStatus;
  readonly value?: StateValue;
  readonly context: Readonly<Record<string, string | number>>;
}

export type Sighting =
  | { readonly kind: 'actor'; readonly actor: SeenActor; readonly snapshot: SeenSnapshot }
  | {
      readonly kind: 'event';
      readonly actor: SeenActor;
      readonly type: string;
      readonly source: SeenActor | undefined;
    }
  | {
      readonly kind: 'snapshot';
      readonly actor: SeenActor;
      readonly type: string;
      readonly snapshot: SeenSnapshot;
    };

/** The one number that is shown of each of our contexts. Of a user's context, nothing is. */
const COUNTERS = new Map<AnyStateMachine | undefined, string>([
  [syncerMachine, 'requeues'],
  [retryMachine, 'count'],
  [statusMachine, 'conflicts'],
]);

const BUILT_IN_EVENT = /^xstate\.(init|stop|promise\.(resolve|reject)|observable\.(next|error|complete))$/;

const definitions = new WeakMap<object, string>();

function definitionOf(machine: AnyStateMachine): string {
  const config = machine.config as object;
  const definition = definitions.get(config) ?? JSON.stringify(toStatelyJson(machine));
  definitions.set(config, definition);
  return definition;
}

/** `place` is a root's. A child is named for its logic, since its id may have been made from data. */
export function seeActor(actor: AnyActorRef, parent: SeenActor | undefined, place?: ActorPlace): SeenActor {
  const machine = machineOf(actor);
  const id = machine?.id ?? sourceName(actor.src);
  const subject = place?.key ?? place?.controller;
  return {
    sessionId: actor.sessionId,
    name: subject === undefined ? id : `${id} ${subject}`,
    parent,
    rootId: parent?.rootId ?? actor.sessionId,
    definition: machine ? definitionOf(machine) : JSON.stringify({ id }),
  };
}

export function seeSnapshot(actor: AnyActorRef, { controller, key }: ActorPlace): SeenSnapshot {
  const machine = machineOf(actor);
  const snapshot = actor.getSnapshot() as {
    status: SnapshotStatus;
    value?: StateValue;
    context?: Record<string, unknown>;
  };
  const context: Record<string, string | number> = {};
  if (controller !== undefined) context.controller = controller;
  if (key !== undefined) context.key = key;
  const counter = COUNTERS.get(machine);
  if (counter) context[counter] = Number(snapshot.context?.[counter]);
  // Only a machine's `value` is sure to be made of state names.
  return { status: snapshot.status, ...(machine && { value: structuredClone(snapshot.value) }), context };
}

/** A type that the machine does not declare may have been made from data. */
export function seeEventType(actor: AnyActorRef, type: string): string {
  return machineOf(actor)?.events.includes(type) || BUILT_IN_EVENT.test(type) ? type : '(undeclared)';
}
