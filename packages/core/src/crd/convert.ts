import { keyOf, type KubeObject } from '../api/object.ts';
import {
  apiVersionOf,
  versionIn,
  type Conversion,
  type Resource,
  type VersionDefinition,
} from '../api/resource.ts';
import { typed } from '../api/validation.ts';
import { messageOf, refuseAsync } from '../base/errors.ts';
import { clone, isJsonObject, type JsonObject } from '../base/json.ts';
import { convertPart, type Step } from './partial/convert-part.ts';
import { rootFieldOf } from './partial/gaps.ts';
import { restoreStoredValues } from './stored-values.ts';
import { restoreUnknownFields } from './unknown-fields.ts';

type Direction = 'toHub' | 'fromHub';

/** The versions that have `toHub` and `fromHub`. */
export function convertingVersions({ definition }: Resource): string[] {
  return Object.entries(definition?.versions ?? {}).flatMap(([name, { toHub }]) => (toHub ? [name] : []));
}

/** Calls one of the user's functions on a whole object. `from` and `to` are the kind with one version's schemas. */
function callConversion(
  name: Direction,
  conversion: Conversion,
  from: Resource,
  to: Resource,
  given: KubeObject,
): KubeObject {
  const parsed = typed(from, clone(given));
  const known = clone(parsed);
  const result = conversion(parsed as never);
  refuseAsync(name, result);
  const { spec, fields, exact } = to.definition ?? {};
  checkResult(result, given, fields);
  const converted = withConverted(given, result, exact);
  restoreUnknownFields(given, known, converted);
  restoreStoredValues(given, known, converted, { spec, ...fields });
  return converted;
}

/** Converts between the hub and one other version. `apiVersion` is left to the caller. */
function convertOnce(
  kind: Resource,
  other: VersionDefinition | undefined,
  name: Direction,
  given: KubeObject,
): KubeObject {
  const { definition: hub = {} } = kind;
  const back = name === 'toHub' ? 'fromHub' : 'toHub';
  const [conversion, opposite] = [other?.[name], other?.[back]];
  if (!other || !conversion || !opposite) return given;
  const [source, target] = name === 'toHub' ? [other, hub] : [hub, other];
  const kindWith = (schemas: VersionDefinition): Resource => ({
    ...kind,
    cache: undefined,
    definition: { ...schemas, exact: hub.exact },
  });
  const [from, to] = [kindWith(source), kindWith(target)];
  const convert = (object: KubeObject): KubeObject => callConversion(name, conversion, from, to, object);
  const step: Step = {
    source: { kind: from, root: rootFieldOf(source, hub.exact) },
    target: { kind: to, root: rootFieldOf(target, hub.exact) },
    convert,
    convertBack: (object) => callConversion(back, opposite, to, from, object),
  };
  return convertPart(step, given);
}

/** An object of a kind, or a part of one, in another of its versions, by way of the hub. Nothing is pruned here. */
export function convertObject(kind: Resource, object: KubeObject, version: string): KubeObject {
  const from = versionIn(object.apiVersion);
  if (from === version) return object;
  const step = (given: KubeObject, name: Direction, other: string, to: string): KubeObject => {
    try {
      const converted = convertOnce(kind, kind.definition?.versions?.[other], name, given);
      return { ...converted, apiVersion: apiVersionOf({ ...kind, version: to }) };
    } catch (cause) {
      const what = `${kind.kind} ${keyOf(given.metadata)} from ${from} to ${version}`;
      throw new Error(`Cannot convert ${what}: ${name} failed: ${messageOf(cause)}`, { cause });
    }
  };
  return step(step(object, 'toHub', from, kind.version), 'fromHub', version, version);
}

/** `fields` are those of the version that the result is in. */
function checkResult(result: unknown, object: KubeObject, fields: object = {}): asserts result is JsonObject {
  if (!isJsonObject(result)) throw new TypeError('it must return an object, such as { spec, status }');
  const parts = ['spec', 'status', ...Object.keys(fields), ...Object.keys(object)];
  const stray = Object.keys(result).find((name) => result[name] !== undefined && !parts.includes(name));
  if (stray !== undefined)
    throw new TypeError(
      `it returned ${JSON.stringify(stray)}, which is no part of the object. Return the parts, as in { spec, status }`,
    );
}

/** Whatever a conversion leaves out is carried over. Of the metadata, it can change only labels and annotations. */
function withConverted(
  object: KubeObject & { status?: unknown },
  result: JsonObject,
  exact = false,
): KubeObject {
  const { labels, annotations } = { ...object.metadata, ...(result.metadata as object | undefined) };
  const converted = {
    ...object,
    ...result,
    kind: object.kind,
    metadata: { ...object.metadata, labels, annotations },
  };
  if (!exact && isJsonObject(object.status) && isJsonObject(result.status)) {
    const { conditions, observedGeneration } = object.status;
    converted.status = { conditions, observedGeneration, ...result.status };
  }
  return clone(converted);
}
