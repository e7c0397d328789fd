import type { ClientMethods } from './methods.ts';

/** Runs one call of a method. A pass uses it to notice the calls that are not awaited. */
export type CallWrapper = <T>(method: string, call: Promise<T>) => Promise<T>;

type PlainClient = Omit<ClientMethods, 'search'>;

/**
 * The methods as own properties of `target`, so that they can be destructured, spread and replaced. Every pass
 * runs this, and assigning them one by one is much quicker than copying them from another object.
 */
export function clientOf(
  methods: ClientMethods,
  wrap: CallWrapper = (_method, call) => call,
  target: object = {},
): PlainClient {
  const client = target as PlainClient;
  client.get = (kind, ref, options) => wrap('get', methods.get(kind, ref, options));
  client.list = (kind, query, options) => wrap('list', methods.list(kind, query, options));
  client.resolve = (type) => wrap('resolve', methods.resolve(type));
  client.serves = (kind) => wrap('serves', methods.serves(kind));
  client.apply = (kind, body, options) => wrap('apply', methods.apply(kind, body, options));
  client.create = (kind, body, options) => wrap('create', methods.create(kind, body, options));
  client.update = (kind, object, options) => wrap('update', methods.update(kind, object, options));
  client.patch = (kind, ref, changes, options) => wrap('patch', methods.patch(kind, ref, changes, options));
  client.delete = (kind, ref, options) => wrap('delete', methods.delete(kind, ref, options));
  client.deleteAll = (kind, query, options) => wrap('deleteAll', methods.deleteAll(kind, query, options));
  client.updateStatus = (kind, ref, mutator, options) =>
    wrap('updateStatus', methods.updateStatus(kind, ref, mutator, options));
  client.scale = (kind, ref, replicas, options) => wrap('scale', methods.scale(kind, ref, replicas, options));
  client.evict = (ref, options) => wrap('evict', methods.evict(ref, options));
  client.logs = (ref, options) => wrap('logs', methods.logs(ref, options));
  client.exec = (ref, command, options) => wrap('exec', methods.exec(ref, command, options));
  client.subresource = (kind, ref, name, options) =>
    wrap('subresource', methods.subresource(kind, ref, name, options));
  return client;
}
