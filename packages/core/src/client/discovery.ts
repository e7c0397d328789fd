import { isUnknownPath, type ApiError } from '../api/api-error.ts';
import type { Cluster } from '../api/cluster.ts';
import {
  apiVersionOf,
  isSameType,
  qualifiedName,
  type Resource,
  type ResourceType,
} from '../api/resource.ts';
import type { Clock } from '../base/clock.ts';
import type { WarnOnce } from '../base/logger.ts';

/** However many requests miss, the server is asked no more often than this. */
const MIN_REFRESH_MS = 2_000;
/** A kind that was found is looked for again after this long, since it may have gone. */
const MAX_AGE_MS = 30_000;

/** Says which kinds a cluster serves. */
export class Discovery {
  readonly #cluster: Cluster;
  readonly #clock: Clock;
  readonly #warnOnce: WarnOnce;
  /** The last answer, or the one on its way, by `apiVersion` and kind. */
  #kinds: Promise<ReadonlyMap<string, ResourceType>> | undefined;
  #askedAtMs = -Infinity;

  constructor(cluster: Cluster, clock: Clock, warnOnce: WarnOnce) {
    this.#cluster = cluster;
    this.#clock = clock;
    this.#warnOnce = warnOnce;
  }

  /**
   * The error to throw for a failed request. A wrong version, plural or scope gets the same 404 as an object
   * that is gone, and must not pass for that.
   */
  async explain(error: unknown, type: Resource): Promise<unknown> {
    if (!isUnknownPath(error) || !this.#cluster.discover) return error;
    const served = [...(await this.#kindsNoOlderThan(MIN_REFRESH_MS)).values()].filter(
      ({ group, kind, plural }) =>
        group === type.group && (kind.toLowerCase() === type.kind.toLowerCase() || plural === type.plural),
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
    if (!this.#cluster.discover)
      throw new Error(`Cannot look up the kind ${kind}: this Cluster has no discover method.`);
    const id = `${apiVersion} ${kind}`;
    const known = await this.#kindsNoOlderThan(MAX_AGE_MS).catch(() => undefined);
    return known?.get(id) ?? (await this.#kindsNoOlderThan(MIN_REFRESH_MS)).get(id);
  }

  #kindsNoOlderThan(maxAgeMs: number): Promise<ReadonlyMap<string, ResourceType>> {
    const nowMs = this.#clock.monotonicMs();
    if (!this.#kinds || nowMs - this.#askedAtMs >= maxAgeMs) {
      this.#askedAtMs = nowMs;
      this.#kinds = this.#ask();
    }
    return this.#kinds;
  }

  async #ask(): Promise<ReadonlyMap<string, ResourceType>> {
    const types = (await this.#cluster.discover?.()) ?? [];
    return new Map(types.map((type) => [`${apiVersionOf(type)} ${type.kind}`, type]));
  }
}

function misaddressed(error: ApiError, type: ResourceType, served: readonly ResourceType[]): Error {
  const forms = served.map(
    ({ kind, version, plural, scope }) =>
      `{ kind: '${kind}', version: '${version}', plural: '${plural}', scope: '${scope}' }`,
  );
  const message =
    `Cannot ${error.verb} ${type.kind}: the server has no ${type.scope} ${qualifiedName(type)} at ${apiVersionOf(type)}. ` +
    `It serves ${forms.join(' and ')}. Correct the kind's definition.`;
  // A failed list never looked like an absent object, so it stays the ApiError that callers may test for.
  return error.verb === 'list' ? Object.assign(error, { message }) : new Error(message);
}
