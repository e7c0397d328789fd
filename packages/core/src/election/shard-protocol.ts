import { hashText } from '../base/hash.ts';
import type { Clock } from '../base/clock.ts';
import { JoinCheck } from './join-check.ts';
import type { Attempt, Lease, LeaseClient } from './lease-client.ts';
import { sight, type LeaseLock, type Sighting } from './lease-lock.ts';
import { GROUP_LABEL, RECORD_ANNOTATION, recordOf, type MemberRecord } from './shard-member.ts';
import type { LeaseTimings, Protocol } from './protocol.ts';
import { Share } from './shard-share.ts';

export interface ShardSettings {
  readonly leases: LeaseClient;
  /** The group's own Lease, which all its members hold together. */
  readonly lock: LeaseLock;
  readonly clock: Clock;
  readonly group: string;
  readonly identity: string;
  readonly timings: LeaseTimings;
  /** The keys whose pass is under way, in every controller. */
  readonly runningKeys: () => readonly string[];
  readonly onShareChanged: () => void;
}

const MAX_LABEL_CHARS = 63;

/**
 * Each replica keeps a Lease of its own, and reads the others' once a period.
 *
 * Why no key has two holders: of any two members, the younger saw the elder in its first list, and so never
 * starts a key on which the elder outranks it. It starts nothing at all until the elder's record says that the
 * elder has seen it too, and then leaves out the keys that the record says are still finishing. A member stops
 * counting once it has deleted its Lease, after its last pass, or once that has expired, after its renew deadline.
 */
export class ShardProtocol implements Protocol {
  readonly #settings: ShardSettings;
  readonly #label: string;
  readonly #joinCheck: JoinCheck;
  #own: Lease | undefined;
  #joins = 0;
  /** Every other Lease in the last list, by name. Expired ones stay, so that they do not look new in the next. */
  #sightings = new Map<string, Sighting>();
  /** The other live members, by the names of their Leases. */
  #others = new Map<string, Sighting>();
  /** The members of the first list that have yet to give way. Absent before that list. */
  #awaited: Set<string> | undefined;
  /** The last share that the caches were refreshed for, then every one since. A key is held if all of them have it. */
  #shares = [new Share(undefined)];
  #isLeaving = false;

  constructor(settings: ShardSettings) {
    const { group } = settings;
    this.#settings = settings;
    this.#joinCheck = new JoinCheck(settings.timings);
    this.#label =
      group.length <= MAX_LABEL_CHARS
        ? group
        : `${group.slice(0, MAX_LABEL_CHARS - 8)}${hashText(group).toString(16)}`;
  }

  /** Each try has a new Lease, so that what the others said to an earlier one cannot be taken for an answer. */
  async acquire(attempt: Attempt): Promise<boolean> {
    const { leases, group, identity, timings } = this.#settings;
    if (this.#joins === 0 && !(await this.#mayJoin(attempt))) return false;
    if (!(await this.#keepGroup(attempt))) return false;
    const metadata = {
      name: `${group.slice(0, 150)}-${identity}-${++this.#joins}`,
      labels: { [GROUP_LABEL]: this.#label },
    };
    const now = leases.now();
    const spec = {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(timings.leaseDurationMs / 1_000),
      acquireTime: now,
      renewTime: now,
    };
    this.#own = await leases.save({ metadata, spec }, attempt);
    this.#awaited = undefined;
    this.#shares = [new Share(undefined)];
    return this.renew(attempt);
  }

  async renew(attempt: Attempt): Promise<boolean> {
    const { leases } = this.#settings;
    const { own, dead } = await this.#readMembers(attempt);
    if (!own) return false;
    this.#updateShare(own.metadata.name);

    const annotations = { ...own.metadata.annotations, [RECORD_ANNOTATION]: JSON.stringify(this.#record()) };
    const [renewed, hasGroup] = await Promise.all([
      leases.save(
        {
          ...own,
          metadata: { ...own.metadata, annotations },
          spec: { ...own.spec, renewTime: leases.now() },
        },
        attempt,
      ),
      this.#keepGroup(attempt),
      // Whoever fails to tidy up leaves it to the next try, or to another member.
      Promise.allSettled(dead.map((name) => leases.delete(name, attempt))),
    ]);
    if (hasGroup && !renewed) throw new Error(`Someone else wrote the Lease ${own.metadata.name}.`);
    return hasGroup;
  }

  /** The last member frees the group's Lease. One that joins meanwhile renews it, which makes that write fail. */
  async release(attempt: Attempt): Promise<void> {
    const { leases, lock } = this.#settings;
    if (this.#own) await leases.delete(this.#own.metadata.name, attempt);
    const lease = await lock.read(attempt);
    if (!lease || !lock.isOurs) return;
    if ((await leases.list(`${GROUP_LABEL}=${this.#label}`, attempt)).length === 0)
      await lock.release(lease, attempt);
  }

  /** It looks again the moment that a Lease may expire, and sooner than usual while keys are on their way to it. */
  pauseMs(): number {
    const { clock, lock, timings } = this.#settings;
    const others = [...this.#others.values()];
    const isWaiting =
      (this.#joins === 0 && others.length > 0) ||
      Boolean(this.#awaited?.size) ||
      others.some(({ lease }) => recordOf(lease).finishing.length > 0);
    const expiriesMs = others
      .map(({ expiresAtMs }) => expiresAtMs - clock.monotonicMs())
      .filter((leftMs) => leftMs > 0);
    return Math.min(timings.retryPeriodMs / (isWaiting ? 4 : 1), lock.expiresInMs, ...expiriesMs);
  }

  holds(key: string): boolean {
    return this.#shares.every((share) => share.has(key));
  }

  hasUnconfirmedKeys(): boolean {
    return this.#shares.length > 1;
  }

  beginRefresh(): () => void {
    const covered = this.#shares.length - 1;
    return () => {
      this.#shares = this.#shares.slice(covered);
    };
  }

  retire(): void {
    this.#isLeaving = true;
    this.#adopt(new Share(undefined));
  }

  describe(): { holder?: string; members: string[] } {
    const { lock, identity } = this.#settings;
    const others = Array.from(
      this.#others.values(),
      ({ lease }) => lease.spec?.holderIdentity ?? lease.metadata.name,
    );
    return {
      ...(lock.holder !== undefined && { holder: lock.holder }),
      members: [...others, ...(this.#own ? [identity] : [])].sort(),
    };
  }

  /** Losing a race to another member is as good as winning it: either way it was renewed after this attempt began. */
  async #keepGroup(attempt: Attempt): Promise<boolean> {
    const { lock } = this.#settings;
    const outcome = await lock.take(attempt);
    if (outcome !== 'raced') return outcome === 'held';
    return (await lock.read(attempt)) !== undefined && lock.isOurs;
  }

  async #mayJoin(attempt: Attempt): Promise<boolean> {
    await this.#readMembers(attempt);
    return this.#joinCheck.allows(this.#others, this.#settings.clock.monotonicMs());
  }

  /** Lists the group's Leases, and notes which members are live. `dead` has the names of the other Leases. */
  async #readMembers(attempt: Attempt): Promise<{ own: Lease | undefined; dead: string[] }> {
    const { leases, clock, identity } = this.#settings;
    const askedAtMs = clock.monotonicMs();
    const listed = await leases.list(`${GROUP_LABEL}=${this.#label}`, attempt);
    attempt.signal.throwIfAborted();
    const own = listed.find(({ metadata }) => metadata.uid === this.#own?.metadata.uid);
    const earlier = this.#sightings;
    const dead: string[] = [];
    this.#sightings = new Map();
    this.#others = new Map();
    for (const lease of listed) {
      if (lease === own) continue;
      const { name } = lease.metadata;
      const sighting = sight(lease, earlier.get(name), clock.monotonicMs());
      this.#sightings.set(name, sighting);
      // Only a list that was asked for after the expiry shows that no renewal came in time.
      if (sighting.expiresAtMs <= askedAtMs || lease.spec?.holderIdentity === identity) dead.push(name);
      else this.#others.set(name, sighting);
    }
    return { own, dead };
  }

  /** Works out this replica's share from the live members' records. `self` is the name of its own Lease. */
  #updateShare(self: string): void {
    const live = this.#others;
    const records = new Map(Array.from(live, ([name, { lease }]) => [name, recordOf(lease)]));
    const awaited = [...(this.#awaited ?? live.keys())];
    this.#awaited = new Set(awaited.filter((name) => records.get(name)?.sees.includes(self) === false));
    const rivals = [...records].flatMap(([name, { leaving }]) => (leaving ? [] : [name]));
    const finishing = [...records.values()].flatMap((record) => record.finishing);
    this.#adopt(new Share(this.#awaited.size > 0 || this.#isLeaving ? undefined : self, rivals, finishing));
  }

  /** A loss takes effect at once. A gain waits for the caches to be refreshed. */
  #adopt(share: Share): void {
    const last = this.#shares.at(-1) as Share;
    const isLoss = share.isWithin(last);
    if (isLoss && last.isWithin(share)) return;
    this.#shares = [...(isLoss ? this.#shares.slice(0, -1) : this.#shares), share];
    this.#settings.onShareChanged();
  }

  #record(): MemberRecord {
    const share = this.#shares.at(-1) as Share;
    const finishing = this.#settings.runningKeys().flatMap((key) => (share.has(key) ? [] : [hashText(key)]));
    return {
      sees: [...this.#others.keys()],
      finishing: [...new Set(finishing)],
      leaving: this.#isLeaving,
      ...(this.hasUnconfirmedKeys() && { catchingUp: true }),
    };
  }
}
