import { clone } from '../base/json.ts';
import type { CacheSettings } from '../api/cached.ts';
import { keyOf, type KubeObject, type ManagedFieldsEntry } from '../api/object.ts';
import { messageOf } from '../base/errors.ts';
import type { Logger } from '../base/logger.ts';

/** Holds our own `managedFields` entries as JSON text, which is small and which `clone` leaves behind. */
const APPLIED = Symbol('applied fields');

type Ingested = KubeObject & { [APPLIED]?: string };

export type IsOurManager = (fieldManager: string) => boolean;

function isApply(entry: ManagedFieldsEntry): boolean {
  return entry.operation === 'Apply' && !entry.subresource;
}

/** The fields that a manager has applied to an object, be it cached or fresh from the server. */
export function appliedFields(object: Ingested, fieldManager: string): object | undefined {
  const kept = object[APPLIED];
  const entries =
    kept === undefined ? object.metadata.managedFields : (JSON.parse(kept) as ManagedFieldsEntry[]);
  return entries?.find((entry) => entry.manager === fieldManager && (kept !== undefined || isApply(entry)))
    ?.fieldsV1;
}

/** Makes the cache's form of an object. It shares what it keeps with its argument, which it does not change. */
export type Ingest = (object: KubeObject) => KubeObject;

export function ingester(cache: CacheSettings | undefined, isOurs: IsOurManager, logger: Logger): Ingest {
  return (object) => {
    const { managedFields, ...metadata } = object.metadata;
    const bare = { apiVersion: object.apiVersion, kind: object.kind, metadata };
    const whole = cache?.metadataOnly ? bare : { ...object, metadata };
    if (cache?.transform) {
      try {
        return withIdentity(cache.transform(clone(whole)), bare);
      } catch (error) {
        logger.error('A transform failed, so only the metadata is cached', {
          kind: object.kind,
          key: keyOf(metadata),
          error: messageOf(error),
        });
        return bare;
      }
    }
    const ours = managedFields?.filter((entry) => isApply(entry) && isOurs(entry.manager ?? ''));
    if (ours?.length && !cache?.metadataOnly) {
      const value = JSON.stringify(ours.map(({ manager, fieldsV1 }) => ({ manager, fieldsV1 })));
      Object.defineProperty(whole, APPLIED, { value });
    }
    return whole;
  };
}

/** The engine routes and finalizes by these, so no transform may take them away. */
const IDENTITY = [
  'name',
  'namespace',
  'uid',
  'resourceVersion',
  'generation',
  'deletionTimestamp',
  'finalizers',
  'ownerReferences',
] as const;

function withIdentity(view: KubeObject, { apiVersion, kind, metadata }: KubeObject): KubeObject {
  const identity = Object.fromEntries(IDENTITY.map((field) => [field, metadata[field]]));
  return clone({ ...view, apiVersion, kind, metadata: { ...view.metadata, ...identity } });
}
