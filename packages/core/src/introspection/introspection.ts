import { controllerOf, keyOf, refOfKey, type KubeObject } from '../api/object.ts';
import { groupIn, type ResourceType } from '../api/resource.ts';
import type { Cache } from '../cache/cache.ts';
import { cacheFor } from '../cache/caches.ts';
import { byController } from '../cache/query.ts';
import type { Reflector } from '../cache/reflector.ts';
import type { Connection } from '../connection/connection.ts';
import type { Runner } from '../controller/runner.ts';
import type { LeadershipSnapshot } from '../election/protocol.ts';
import type { FightSnapshot } from '../engine/syncer/snapshot.ts';
import type { InstallProgress } from '../install/installations.ts';
import { holdsFinalizer } from '../reconcile/finalizer.ts';
import { passesFilter } from '../reconcile/object-options.ts';
import type { RemoteConnections, RemoteSnapshot } from '../remote/remote-connections.ts';
import { factsOf, turnOf, type ObjectFacts } from './object-facts.ts';
import type { ObjectName } from './recording/pass-details.ts';

export interface KeyName {
  readonly controller: string;
  readonly key: string;
}

/** An object that a key has to do with, or a list that it tracks. */
export interface Related {
  readonly kind: string;
  /** The object's key, or what a list asks for. */
  readonly name: string;
  readonly cluster: string | undefined;
  /** Absent if no cache holds the object. */
  readonly object: ObjectFacts | undefined;
  /** True if a cache covers the object's kind and namespace, and the object is not in it. */
  readonly isMissing: boolean;
  /** The other keys that reconcile it, or its owner. */
  readonly keys: readonly KeyName[];
}

export interface RelatedGroup {
  readonly first: readonly Related[];
  readonly total: number;
}

export type Relations = Readonly<Record<'owner' | 'tracked' | 'children' | 'written', RelatedGroup>>;

/**
 * Why a key is not reconciled here: another replica holds it, its namespace is not watched, the filter leaves it out, or
 * there is no such object. `unselected` is `missing` under a selector, where the object may only have stopped matching.
 */
export type Absence = 'elsewhere' | 'unwatched' | 'filtered' | 'missing' | 'unselected';

export interface InstallationFacts {
  readonly states: InstallProgress['states'];
  readonly members: readonly Omit<InstallProgress['members'][number], 'message'>[];
}

export interface ControllerFacts {
  /** Why its caches cannot be trusted. */
  readonly problems: readonly string[];
  /** The optional kinds that the cluster does not serve. */
  readonly missingKinds: readonly string[];
}

/** An API server, as far as a check of whether it responds is concerned. */
export interface CheckedServer {
  /** When it last showed that it can reach its storage, by the monotonic clock. */
  readonly lastHeardAtMs: number;
  /** A request that needs its storage. `undefined` if there is none to make. */
  ping(signal: AbortSignal): Promise<unknown> | undefined;
}

export interface ReplicaFacts {
  readonly phase: 'starting' | 'running' | 'stopping';
  readonly leadership: LeadershipSnapshot | undefined;
}

/** Where to look for a related object. */
interface Lead extends ObjectName {
  readonly cache?: Cache;
  readonly isList?: boolean;
}

const MAX_RELATED = 20;

const idOf = ({ group, kind, key, cluster = '' }: ObjectName): string => `${group} ${kind} ${key} ${cluster}`;

function childrenOf({ metadata: { uid } }: KubeObject, caches: readonly Cache[]): Lead[] {
  return caches.flatMap(({ kind: { group, kind }, reflectors }) =>
    reflectors
      .flatMap(({ store }) => store.objects.find(byController, uid))
      .map(({ metadata }) => keyOf(metadata))
      .sort()
      .map((key) => ({ group, kind, key })),
  );
}

type KindName = Pick<ResourceType, 'group' | 'kind'>;

const isSameKind = (a: KindName, b: KindName): boolean => a.kind === b.kind && a.group === b.group;

function ownCacheOf(runner: Runner | undefined): Cache | undefined {
  const kind = runner?.definition.kind;
  return kind && cacheFor(runner.group.caches, kind);
}

/** A manager's controllers and supervisors. */
interface Running {
  readonly runners: readonly Runner[];
  readonly engines: readonly { readonly name: string }[];
  engine(name: string): { readonly state: string; isElsewhere(key: string): boolean } | undefined;
}

/** What else a manager knows of its process. */
interface Replica {
  readonly remotes: RemoteConnections;
  phase(): ReplicaFacts['phase'];
  leadership(): ReplicaFacts['leadership'];
}

/** Looks up what the dashboard shows in a manager's caches. It does nothing until it is asked. */
export class Introspection implements CheckedServer {
  readonly #connection: Connection;
  readonly #controllers: Running;
  readonly #replica: Replica;
  /** Each runner's verdict on each cached object, since a filter is given a parsed copy, and a count asks of every key. */
  readonly #verdicts = new WeakMap<Runner, WeakMap<KubeObject, boolean>>();

  constructor(connection: Connection, controllers: Running, replica: Replica) {
    this.#connection = connection;
    this.#controllers = controllers;
    this.#replica = replica;
  }

  get replica(): ReplicaFacts {
    return { phase: this.#replica.phase(), leadership: this.#replica.leadership() };
  }

  get remotes(): readonly { readonly snapshot: RemoteSnapshot; readonly server: CheckedServer }[] {
    return this.#replica.remotes.servers();
  }

  get controllerNames(): string[] {
    return this.#controllers.engines.map(({ name }) => name);
  }

  get lastHeardAtMs(): number {
    return this.#serverWatches().reduce((last, each) => Math.max(last, each.answeredAtMs), -Infinity);
  }

  /** Asks the API server for one object of a watched kind, which needs no further permission. `undefined` if none is watched. */
  ping(signal: AbortSignal): Promise<unknown> | undefined {
    const { cluster } = this.#connection;
    const reflectors = this.#serverWatches();
    const scope = (reflectors.find(({ isMissing }) => !isMissing) ?? reflectors[0])?.scope;
    if (!scope) return undefined;
    const { type, namespace } = scope;
    return cluster.list({ type, namespace, limit: 1, metadataOnly: true, signal }, () => undefined);
  }

  controller(name: string): ControllerFacts {
    const caches = this.#runner(name)?.group.caches ?? [];
    const missing = caches.filter(({ reflectors }) => reflectors.some(({ isMissing }) => isMissing));
    return {
      problems: caches.flatMap((cache) => cache.problems()),
      missingKinds: missing.map(({ kind }) => kind.kind),
    };
  }

  /** Finds the object of each of a controller's keys. A singleton's and a supervisor's have none. */
  objectsOf(controller: string): (key: string) => ObjectFacts | undefined {
    const runner = this.#runner(controller);
    const cache = ownCacheOf(runner);
    return (key) => {
      const object = cache?.get(refOfKey(key), key);
      return object && (runner?.rollout ? { ...factsOf(object), turn: turnOf(object) } : factsOf(object));
    };
  }

  /** Whether the controller takes no more work, so that none of its retries and timers will fire. */
  isStopping(controller: string): boolean {
    const state = this.#controllers.engine(controller)?.state ?? '';
    return state.startsWith('shuttingDown') || this.#replica.phase() === 'stopping';
  }

  /** Tells, for each of a controller's keys, whether its object exists and the filter leaves it out. */
  filterOf(controller: string): (key: string) => boolean {
    const runner = this.#runner(controller);
    const cache = ownCacheOf(runner);
    if (!runner?.definition.kind || !runner.definition.filter || !cache) return () => false;
    const { definition } = runner;
    const verdicts = this.#verdicts.get(runner) ?? new WeakMap<KubeObject, boolean>();
    this.#verdicts.set(runner, verdicts);
    return (key) => {
      const object = cache.get(refOfKey(key));
      if (!object || holdsFinalizer(definition, object)) return false;
      if (!verdicts.has(object)) verdicts.set(object, !passesFilter(definition, object));
      return verdicts.get(object) === true;
    };
  }

  /** `undefined` for a key that has an object, and is this replica's to reconcile. */
  absenceOf(controller: string, key: string): Absence | undefined {
    if (this.#controllers.engine(controller)?.isElsewhere(key)) return 'elsewhere';
    const runner = this.#runner(controller);
    const cache = ownCacheOf(runner);
    if (!runner?.definition.kind || !cache) return 'missing';
    const ref = refOfKey(key);
    if (ref.namespace && !cache.reflectorFor(ref.namespace)) return 'unwatched';
    if (!cache.get(ref)) return cache.isSelective ? 'unselected' : 'missing';
    return this.filterOf(controller)(key) ? 'filtered' : undefined;
  }

  /**
   * The operator's other keys that write the field of a fight. One on this replica is in the same fight. One on
   * another replica is known only if it has applied, under a field manager that names it.
   */
  rivalsOf(subject: KeyName, { object, field, manager = '' }: FightSnapshot): KeyName[] {
    return this.#controllers.runners
      .flatMap(({ name: controller, fights }) => {
        const fighting = [...fights.keys].filter((key) =>
          fights.of(key)?.some((its) => its.object === object && its.field === field),
        );
        const named = manager.startsWith(`${controller}/`) ? [manager.slice(controller.length + 1)] : [];
        const known = named.filter((key) =>
          [undefined, 'elsewhere'].includes(this.absenceOf(controller, key)),
        );
        return [...new Set([...known, ...fighting])].map((key) => ({ controller, key }));
      })
      .filter(({ controller, key }) => controller !== subject.controller || key !== subject.key)
      .slice(0, MAX_RELATED);
  }

  /** Where the key's install or uninstall last stood, without the messages, which may quote a spec. */
  installationOf(controller: string, key: string): InstallationFacts | undefined {
    const progress = this.#runner(controller)?.installations?.progressOf(key);
    return (
      progress && { ...progress, members: progress.members.map(({ message: _message, ...member }) => member) }
    );
  }

  /** A key's owner, tracked reads and children, and those of `written` that are neither a child nor its own object. */
  relationsOf(subject: KeyName, written: readonly ObjectName[]): Relations {
    const runner = this.#runner(subject.controller);
    const ownCache = ownCacheOf(runner);
    const own = ownCache?.get(refOfKey(subject.key));
    const owner = own && this.#ownerOf(own);
    const tracked = (runner?.group.dependencies?.of(subject.key) ?? []).map(
      ({ read: { cache, target }, what: key, clusterName: cluster }): Lead => {
        const { group, kind } = cache.kind;
        return { group, kind, key, cluster, cache, isList: !target.ref };
      },
    );
    const children = own && runner ? childrenOf(own, runner.group.caches) : [];
    const taken = new Set(
      [...children, ...(ownCache ? [{ ...ownCache.kind, key: subject.key }] : [])].map(idOf),
    );
    const members = runner?.installations?.progressOf(subject.key)?.members ?? [];
    const isMember = ({ kind, key }: ObjectName): boolean =>
      members.some((member) => member.kind === kind && keyOf(member) === key);
    const describe = (leads: readonly Lead[]): RelatedGroup => {
      const distinct = [...new Map(leads.map((lead) => [idOf(lead), lead])).values()];
      return {
        total: distinct.length,
        first: distinct.slice(0, MAX_RELATED).map((lead) => this.#describe(subject, lead)),
      };
    };
    return {
      owner: describe(owner ? [owner] : []),
      tracked: describe(tracked),
      children: describe(children),
      written: describe(written.filter((target) => !taken.has(idOf(target)) && !isMember(target))),
    };
  }

  #describe(subject: KeyName, lead: Lead): Related {
    const { kind, key: name, cluster, cache: known, isList } = lead;
    if (isList) return { kind, name, cluster, object: undefined, isMissing: false, keys: [] };
    const ref = refOfKey(name);
    const atHome = cluster ? [] : this.#connection.caches.all.filter((cache) => isSameKind(cache.kind, lead));
    const caches = known ? [...atHome, known] : atHome;
    const object = caches.map((cache) => cache.get(ref)).find(Boolean);
    const owner = object && this.#ownerOf(object);
    const keys = cluster ? [] : [lead, ...(owner ? [owner] : [])].flatMap((each) => this.#keysFor(each));
    return {
      kind,
      name,
      cluster,
      object: object && factsOf(object),
      isMissing: !object && caches.some((cache) => !cache.isSelective && cache.storesFor(ref.namespace)),
      keys: keys.filter((other) => other.controller !== subject.controller || other.key !== subject.key),
    };
  }

  /** An owner reference does not give its kind's scope, so an owner is taken to share the namespace unless a cache knows better. */
  #ownerOf(object: KubeObject): ObjectName | undefined {
    const owner = controllerOf(object);
    if (!owner) return undefined;
    const kindName = { group: groupIn(owner.apiVersion), kind: owner.kind };
    const scope = this.#connection.caches.all.find(({ kind }) => isSameKind(kind, kindName))?.kind.scope;
    const namespace = scope === 'Cluster' ? undefined : object.metadata.namespace;
    return { ...kindName, key: keyOf({ namespace, name: owner.name }) };
  }

  #keysFor(name: ObjectName): KeyName[] {
    return this.#controllers.runners
      .filter(({ definition: { kind } }) => kind && isSameKind(kind, name))
      .filter((runner) => [undefined, 'elsewhere'].includes(this.absenceOf(runner.name, name.key)))
      .map((runner) => ({ controller: runner.name, key: name.key }));
  }

  /** A cache with a `listWatch` of its own may not be talking to the API server at all. */
  #serverWatches(): Reflector[] {
    return this.#connection.caches.all.flatMap((cache) =>
      cache.kind.cache?.listWatch ? [] : cache.reflectors,
    );
  }

  #runner(name: string): Runner | undefined {
    return this.#controllers.runners.find((runner) => runner.name === name);
  }
}
