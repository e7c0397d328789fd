import { dotted, type ActorPlace } from '@kubeactor/core';
import type { AnyActorRef, AnyMachineSnapshot, InspectionEvent, Subscription } from 'xstate';
import { family, type LiveActors, type Root, type RootListener } from './live-actors.ts';
import { seeActor, seeEventType, seeSnapshot, type SeenActor, type Sighting } from './sighting.ts';

export interface Narrowing {
  readonly controller?: string | undefined;
  readonly key?: string | undefined;
}

/** Stands for the event of a snapshot whose real events were not seen. */
const CATCH_UP = 'kubeactor.catchUp';

interface Followed {
  /** The members of the root's family that have been announced, and not yet reported as ended. */
  readonly announced: Map<AnyActorRef, SeenActor>;
  /** Absent while the root is behind. */
  subscription: Subscription | undefined;
}

const isAlive = (actor: AnyActorRef): boolean =>
  (actor.getSnapshot() as AnyMachineSnapshot).status === 'active';

/**
 * One viewer's sightings of the actors that it asked for. No other actor is listened to.
 *
 * Each sighting costs one credit. With none left, an actor that moves falls behind: it is no longer listened
 * to, and so costs nothing, until `grant` brings its present state. That bounds what a viewer can cost.
 */
export class Tap implements RootListener {
  readonly #actors: LiveActors;
  readonly #narrowing: Narrowing;
  readonly #sink: (sighting: Sighting) => void;
  readonly #followed = new Map<Root, Followed>();
  /** In the order in which they fell behind. */
  readonly #behind = new Set<Root>();
  #credit = 0;

  constructor(actors: LiveActors, narrowing: Narrowing, sink: (sighting: Sighting) => void) {
    this.#actors = actors;
    this.#narrowing = narrowing;
    this.#sink = sink;
    for (const root of actors.roots.values()) this.added(root);
    actors.listeners.add(this);
  }

  /** Adds credit, up to a limit, and spends it first on the actors that are behind. */
  grant(credit: number, limit = credit): void {
    this.#credit = Math.min(this.#credit + credit, limit);
    for (const root of this.#behind) {
      if (this.#credit <= 0) return;
      this.#catchUp(root);
    }
  }

  close(): void {
    this.#actors.listeners.delete(this);
    for (const { subscription } of this.#followed.values()) subscription?.unsubscribe();
    this.#followed.clear();
    this.#behind.clear();
  }

  added(root: Root): void {
    if (!this.#wants(root.place)) this.#behind.delete(root);
    else if (this.#credit > 0) this.#catchUp(root);
    else this.#behind.add(root);
  }

  hasShown(root: Root): boolean {
    return this.#followed.has(root);
  }

  ended(root: Root): void {
    if (!this.#followed.has(root)) {
      this.#behind.delete(root);
      return;
    }
    // XState completes an actor before it reports the last snapshot, and reports none for some errors.
    queueMicrotask(() => {
      if (this.#followed.get(root)?.subscription) this.#catchUp(root);
    });
  }

  #wants({ role, controller, key }: ActorPlace): boolean {
    const wanted = this.#narrowing;
    if (wanted.controller !== undefined && wanted.controller !== controller) return false;
    return wanted.key === undefined || wanted.key === key || role === 'supervisor';
  }

  /** Reports the present state of a root's family, and listens to it from here on. */
  #catchUp(root: Root): void {
    this.#behind.delete(root);
    const supervisor = this.#actors.parentOf(root);
    if (supervisor && !this.#followed.has(supervisor)) this.#catchUp(supervisor);
    const followed: Followed = this.#followed.get(root) ?? { announced: new Map(), subscription: undefined };
    this.#followed.set(root, followed);
    for (const [actor, seen] of followed.announced) this.#report(root, followed, actor, seen, CATCH_UP);
    if (this.#actors.roots.has(root.actor)) {
      for (const actor of family(root.actor)) if (isAlive(actor)) this.#announce(root, followed, actor);
      followed.subscription ??= this.#listen(root, followed);
    } else {
      followed.subscription?.unsubscribe();
      this.#followed.delete(root);
    }
  }

  #listen(root: Root, followed: Followed): Subscription {
    if (this.#narrowing.key === undefined || root.place.role !== 'supervisor') {
      return root.actor.system.inspect((event) => this.#onInspection(root, followed, event));
    }
    // A supervisor's events are about every key, so the viewer of one key gets only its changes of state.
    let state = dotted((root.actor.getSnapshot() as AnyMachineSnapshot).value as string);
    const next = ({ value }: AnyMachineSnapshot): void => {
      if (state !== (state = dotted(value as string))) this.#catchUp(root);
    };
    return root.actor.subscribe({ next, error: () => undefined });
  }

  #onInspection(root: Root, followed: Followed, event: InspectionEvent): void {
    if (event.type !== '@xstate.event' && event.type !== '@xstate.snapshot') return;
    if (this.#credit <= 0) {
      followed.subscription?.unsubscribe();
      followed.subscription = undefined;
      this.#behind.add(root);
      return;
    }
    const actor = event.actorRef as AnyActorRef;
    // A user's machine can send to an actor of another system, which is not ours to show.
    if (actor.system !== root.actor.system || (!followed.announced.has(actor) && !isAlive(actor))) return;
    const seen = this.#announce(root, followed, actor);
    const type = seeEventType(actor, event.event.type);
    if (event.type === '@xstate.snapshot') this.#report(root, followed, actor, seen, type);
    else
      this.#emit({
        kind: 'event',
        actor: seen,
        type,
        source: followed.announced.get(event.sourceRef as AnyActorRef),
      });
  }

  #announce(root: Root, followed: Followed, actor: AnyActorRef): SeenActor {
    let seen = followed.announced.get(actor);
    if (seen) return seen;
    seen = actor._parent
      ? seeActor(actor, followed.announced.get(actor._parent))
      : seeActor(actor, this.#seenSupervisor(root), root.place);
    followed.announced.set(actor, seen);
    this.#emit({ kind: 'actor', actor: seen, snapshot: seeSnapshot(actor, root.place) });
    return seen;
  }

  #seenSupervisor(root: Root): SeenActor | undefined {
    const supervisor = this.#actors.parentOf(root);
    return supervisor && this.#followed.get(supervisor)?.announced.get(supervisor.actor);
  }

  #report(root: Root, followed: Followed, actor: AnyActorRef, seen: SeenActor, type: string): void {
    if (!isAlive(actor)) followed.announced.delete(actor);
    this.#emit({ kind: 'snapshot', actor: seen, type, snapshot: seeSnapshot(actor, root.place) });
  }

  #emit(sighting: Sighting): void {
    this.#credit--;
    this.#sink(sighting);
  }
}
