import { isUnknownPath, type ApiError } from '../api/api-error.ts';
import type { Cluster } from '../api/cluster.ts';
import {
  apiVersionOf,
  groupIn,
  isSameType,
  qualifiedName,
  type Resource,
  type ResourceType,
} from '../api/resource.ts';
import type { Clock } from '../base/clock.ts';
import type { WarnOnce } from '../base/logger.ts';
import { boundedMap } from '../base/maps.ts';

/** However many requests miss, the server is asked no more often than this. */
const MIN_REFRESH_MS = 2_000;
/** A kind that was found is looked for again after this long, since it may have gone. */
const MAX_AGE_MS = 30_000;
/** A group's name may come from a user's object. */
const MAX_GROUPS = 1_000;

interface Lookup {
  readonly askedAtMs: number;
  readonly kinds: Promise<readonly ResourceType[]>;
}

/** Says which kinds a cluster serves. */
export class Discovery {
  readonly #cluster: Cluster;
  readonly #clock: Clock;
  readonly #warnOnce: WarnOnce;
  /** By group: the last response, or the one on its way. */
  readonly #lookups = boundedMap<string, Lookup>(MAX_GROUPS);

  constructor(cluster: Cluster, clock: Clock, warnOnce: WarnOnce) {
    this.#cluster = cluster;
    this.#clock = clock;
    this.#warnOnce = warnOnce;
  }

  /**
   * The error to throw for a failed request. A wrong version, plural or scope gets the same 404 as an object
   * that is gone, and must not be mistaken for that.
   */
  async explain(error: unknown, type: Resource): Promise<unknown> {
    if (!isUnknownPath(error)) return error;
    const kinds = await this.#kindsOf(type.group, MIN_REFRESH_MS).catch((failure: unknown) => {
      // A failed list does not look like an absent object, so it can do without an explanation.
      throw error.verb === 'list' ? error : failure;
    });
    const served = kinds.filter(
      ({ kind, plural }) => kind.toLowerCase() === type.kind.toLowerCase() || plural === type.plural,
    );
    if (served.some((each) => isSameType(each, type) && each.scope === type.scope)) return error;
    if (served.length > 0) return misaddressed(error, type, served);
    if (!type.optional)
      this.#warnOnce(
        `The server has no kind ${type.kind} in the group "${type.group}", so none of its objects is found. Check the name, or install its CustomResourceDefinition.`,
      );
    return error;
  }

  /** `undefined` for a kind that the server does not serve at that version. */
  async resolve(apiVersion: string, kind: string): Promise<ResourceType | undefined> {
    const group = groupIn(apiVersion);
    const find = async (maxAgeMs: number): Promise<ResourceType | undefined> =>
      (await this.#kindsOf(group, maxAgeMs)).find(
        (type) => type.kind === kind && apiVersionOf(type) === apiVersion,
      );
    return (await find(MAX_AGE_MS).catch(() => undefined)) ?? find(MIN_REFRESH_MS);
  }

  #kindsOf(group: string, maxAgeMs: number): Promise<readonly ResourceType[]> {
    const nowMs = this.#clock.monotonicMs();
    const last = this.#lookups.get(group);
    if (last && nowMs - last.askedAtMs < maxAgeMs) return last.kinds;
    const kinds = this.#cluster.discover(group).then((all) => all.filter((type) => type.group === group));
    this.#lookups.set(group, { askedAtMs: nowMs, kinds });
    return kinds;
  }
}

function misaddressed(error: ApiError, type: ResourceType, served: readonly ResourceType[]): Error {
  const forms = served.map(
    ({ kind, version, plural, scope }) =>
      `{ kind: '${kind}', version: '${version}', plural: '${plural}', scope: '${scope}' }`,
  );
  return new Error(
    `Cannot ${error.verb} ${type.kind}: the server has no ${type.scope} ${qualifiedName(type)} at ${apiVersionOf(type)}. ` +
      `It serves ${forms.join(' and ')}. Correct the kind's definition.`,
  );
}
