import type { ClientMethods } from './methods.ts';
import type { ReadMethods } from './read-methods.ts';
import type { WriteMethods } from './write-methods.ts';

/** Runs one call of a method. A pass uses it to notice the calls that are not awaited. */
export type CallWrapper = <T>(method: string, call: Promise<T>) => Promise<T>;

type PlainClient = Omit<ReadMethods & WriteMethods, 'search'>;

/**
 * The methods as own properties of `target`, so that they can be destructured, spread and replaced. Every pass
 * runs this, and assigning them one by one is much quicker than copying them from another object.
 */
export function clientOf(
  { reads, writes }: ClientMethods,
  wrap: CallWrapper = (_method, call) => call,
  target: object = {},
): PlainClient {
  const client = target as PlainClient;
  client.get = (kind, ref, options) => wrap('get', reads.get(kind, ref, options));
  client.list = (kind, query, options) => wrap('list', reads.list(kind, query, options));
  client.resolve = (type) => wrap('resolve', reads.resolve(type));
  client.serves = (kind) => wrap('serves', reads.serves(kind));
  client.apply = (kind, body, options) => wrap('apply', writes.apply(kind, body, options));
  client.create = (kind, body, options) => wrap('create', writes.create(kind, body, options));
  client.update = (kind, object, options) => wrap('update', writes.update(kind, object, options));
  client.patch = (kind, ref, changes, options) => wrap('patch', writes.patch(kind, ref, changes, options));
  client.delete = (kind, ref, options) => wrap('delete', writes.delete(kind, ref, options));
  client.deleteAll = (kind, query, options) => wrap('deleteAll', writes.deleteAll(kind, query, options));
  client.updateStatus = (kind, ref, mutator, options) =>
    wrap('updateStatus', writes.updateStatus(kind, ref, mutator, options));
  client.scale = (kind, ref, replicas, options) => wrap('scale', writes.scale(kind, ref, replicas, options));
  client.evict = (ref, options) => wrap('evict', writes.evict(ref, options));
  client.logs = (ref, options) => wrap('logs', reads.logs(ref, options));
  client.exec = (ref, command, options) => wrap('exec', writes.exec(ref, command, options));
  client.subresource = (kind, ref, name, options) =>
    wrap('subresource', writes.subresource(kind, ref, name, options));
  return client;
}
