import {
  ApiError,
  apiVersionOf,
  ignoreNotFound,
  silentLogger,
  warnOnceWith,
  type Cluster,
  type FailedRequest,
  type KubeObject,
  type ListPage,
  type ListRequest,
  type Logger,
  type ObjectAnswer,
  type ObjectRequest,
  type ResourceType,
  type WarnOnce,
  type WatchEvent,
  type WatchRequest,
} from '@kubeactor/core';
import { Observable } from 'rxjs';
import type { WebSocket } from 'ws';
import { findTarget, type TargetOptions } from '../kubeconfig/find-target.ts';
import type { Target } from '../kubeconfig/target.ts';
import { discoverKinds, type DiscoverySource, isServed } from './discovery.ts';
import { hasUnsafeInteger, withStoredIntegers } from './exact-integers.ts';
import type { Exchange } from './exchange.ts';
import { partial, PATCH_HEADERS, READ, VERBS } from './headers.ts';
import { notKubernetes, UnreadableAnswer } from './json-buffer.ts';
import { ListParser } from './list-parser.ts';
import { perform } from './operations.ts';
import { notFoundOf, refusalOf } from './refusal.ts';
import { listPath, objectPath, watchPath } from './route.ts';
import { logWarnings } from './server-warnings.ts';
import { type Call, Transport, type TransportSettings } from './transport.ts';
import { WatchParser } from './watch-parser.ts';
import { answerOf, encodeBody, eventOf, objectOf, pageOf, successOf } from './wire.ts';

export interface HttpClusterOptions extends TargetOptions, Pick<TransportSettings, 'onAttempt'> {
  /** How long the server may take to respond. 60 s by default, which is its own limit. */
  readonly requestTimeoutMs?: number | undefined;
  /** How often certificates and tokens are read again. 1 minute by default; a 401 has them read at once. */
  readonly credentialsMaxAgeMs?: number | undefined;
  /** Gets the server's warnings, such as of an unknown field, once each, and a plugin's standard error. */
  readonly logger?: Logger | undefined;
}

/** A path that is no resource, as errors name it. */
const nonResource = (plural: string): FailedRequest => ({
  verb: 'get',
  type: { group: '', version: '', kind: '', plural, scope: 'Cluster' },
});
const VERSION = nonResource("the API server's version");
const HEALTH = nonResource("the API server's health");
const DISCOVERY = nonResource('the kinds that the API server serves');

const laneOf = ({ type }: FailedRequest): Call['lane'] =>
  type.plural === 'leases' && type.group === 'coordination.k8s.io' ? 'lease' : 'work';

/** Rethrows an error. A response that cannot be read becomes an `ApiError` of code 0, as if none had come. */
const asApiError =
  ({ subject }: Pick<Call, 'subject'>) =>
  (error: unknown): never => {
    throw error instanceof UnreadableAnswer
      ? new ApiError(subject, { code: 0, message: error.message })
      : error;
  };

/** A real API server. Nothing is read, loaded or opened before the first request. */
export class HttpCluster implements Cluster {
  readonly #options: HttpClusterOptions;
  readonly #logger: Logger;
  readonly #warnOnce: WarnOnce;
  #target: Target | undefined;
  #transport: Transport | undefined;
  #isClosed = false;

  constructor(options: HttpClusterOptions, target?: Target) {
    this.#target = target;
    this.#options = options;
    this.#logger = options.logger ?? silentLogger;
    this.#warnOnce = warnOnceWith(this.#logger);
  }

  /** Where requests go. Throws if there is no kubeconfig, or a broken one. */
  get target(): Target {
    return (this.#target ??= findTarget(this.#options));
  }

  async request(request: ObjectRequest): Promise<ObjectAnswer> {
    const { verb, signal, admit, patchType } = request;
    const path = objectPath(request);
    const { method } = VERBS[verb];
    const headers = patchType ? PATCH_HEADERS[patchType] : VERBS[verb].headers;
    let body = encodeBody(request);
    if (body && verb !== 'create' && hasUnsafeInteger(body))
      body = withStoredIntegers(request, body, await this.#storedJson(request));
    const call = { subject: request, lane: laneOf(request), method, headers, path, body, signal, admit };
    if (request.operation) {
      const result = await perform(request, (changes, read) => this.#call({ ...call, ...changes }, read));
      return { object: undefined, created: false, result };
    }
    return this.#call(call, (exchange) => answerOf(request, exchange));
  }

  discover(group?: string): Promise<ResourceType[]> {
    return this.#askDiscovery({ lane: 'work' }, (source) => discoverKinds(source, group));
  }

  async list(request: ListRequest, onObject: (object: KubeObject) => void): Promise<ListPage> {
    const { type, signal, whenReady } = request;
    const subject = { ...request, verb: 'list' } as const;
    const apiVersion = apiVersionOf(type);
    const headers = request.metadataOnly ? partial('PartialObjectMetadataList') : READ;
    const stream = new ListParser((item) => {
      onObject(objectOf(item, apiVersion, type.kind));
    });
    const path = listPath(subject);
    const call = { subject, lane: laneOf(subject), method: 'GET', path, headers, signal, stream } as const;
    return this.#call({ ...call, whenReady }, () => pageOf(stream.end()));
  }

  watch(request: WatchRequest): Observable<WatchEvent> {
    const subject = { ...request, verb: 'watch' } as const;
    const apiVersion = apiVersionOf(request.type);
    const headers = request.metadataOnly ? partial('PartialObjectMetadata') : READ;
    return new Observable((subscriber) => {
      const unsubscribed = new AbortController();
      const { signal } = unsubscribed;
      const parser = new WatchParser((value) => {
        subscriber.next(eventOf(subject, value, apiVersion));
      });
      const stream = {
        opened: (head: Exchange['headers']): void => {
          if (head['content-type']?.includes('json') === false) throw notKubernetes('is not a watch');
          logWarnings(this.#warnOnce, request.type, head.warning);
          subscriber.next({ type: 'OPENED' });
        },
        write: parser.write.bind(parser),
      };
      const call = {
        subject,
        lane: 'watch',
        method: 'GET',
        headers,
        signal,
        stream,
        isEndless: true,
      } as const;
      let hasEnded = false;
      const follow = async (): Promise<void> => {
        await this.#call({ ...call, path: watchPath(subject) }, () => parser.end());
        hasEnded = true;
        subscriber.complete();
      };
      follow().catch((error: unknown) => {
        if (!signal.aborted) subscriber.error(error);
      });
      return () => {
        // An abort makes an error with a stack, which is a cost to a process with thousands of watches.
        if (!hasEnded) unsubscribed.abort();
      };
    });
  }

  /** Rejects if the server cannot be reached, or refuses the credentials. Any other response will do. */
  async ping(): Promise<void> {
    const call = { subject: VERSION, lane: 'work', ...VERBS.get, path: '/version' } as const;
    const answer = await this.#send(call).catch(asApiError(call));
    if (answer.code === 401) throw refusalOf(call, answer, this.target);
  }

  /**
   * Rejects unless the server can read its storage: one that has lost its etcd still responds to `/version`.
   * It takes the Lease's lane, so that it waits behind no other request.
   */
  async probe(signal: AbortSignal): Promise<void> {
    const call = { subject: HEALTH, lane: 'lease', ...VERBS.get, signal } as const;
    const get = (path: string): Promise<Exchange> => this.#send({ ...call, path }).catch(asApiError(call));
    let response = await get('/api/v1/namespaces/default');
    // A refusal needs no storage. Everyone may read `/livez`, which gives etcd only 2 s, and so comes second.
    if (response.code === 403) response = await get('/livez');
    if (response.code >= 500) throw refusalOf(call, response, this.target);
  }

  /** Opens a WebSocket, such as a port-forward's. It comes paused, so that the caller can listen first. */
  openWebSocket(subject: FailedRequest, path: string, subprotocol: string): Promise<WebSocket> {
    return this.#call(
      { subject, lane: 'exec', method: 'GET', path, subprotocol, headers: {} },
      ({ webSocket }) => {
        if (!webSocket) throw notKubernetes('opens no WebSocket');
        return webSocket;
      },
    );
  }

  /** Ends every request and closes every socket, for good. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#transport?.close();
  }

  /** The text of the object that a write is for, or none if there is no such object. */
  async #storedJson({ type, namespace, name, signal, impersonate }: ObjectRequest): Promise<string> {
    const subject = { verb: 'get', type, namespace, name, impersonate } as const;
    const call = { subject, lane: 'work', ...VERBS.get, path: objectPath(subject), signal } as const;
    const text = await this.#call(call, (exchange) => {
      successOf(exchange);
      return exchange.body.text();
    }).catch(ignoreNotFound);
    return text ?? '';
  }

  #askDiscovery<T>(
    { lane, signal }: Pick<Call, 'lane' | 'signal'>,
    ask: (source: DiscoverySource) => Promise<T>,
  ): Promise<T> {
    const call = { subject: DISCOVERY, lane, ...VERBS.get, signal } as const;
    return ask({
      get: (path) => this.#send({ ...call, path }),
      // Discovery is always there, so a 404 for it must not read as something that is absent.
      refusalOf: (answer) =>
        answer.code === 404 ? notKubernetes('is a 404 NotFound') : refusalOf(call, answer, this.target),
    }).catch(asApiError(call));
  }

  async #call<T>(call: Call, read: (exchange: Exchange) => T | Promise<T>): Promise<T> {
    try {
      for (let attempt = 1; ; attempt++) {
        const answer = await this.#send(call);
        if (answer.isSuccess) return await read(answer);
        if (answer.code !== 404) throw refusalOf(call, answer, this.target);
        const error = await notFoundOf(call, answer, this.target, () =>
          this.#askDiscovery(call, (source) => isServed(source, call.subject.type)),
        );
        // A kind that was installed between the 404 and discovery's response is found by a second read.
        if (error.code === 404 || call.method !== 'GET' || call.subprotocol || attempt > 1) throw error;
      }
    } catch (error) {
      return asApiError(call)(error);
    }
  }

  /** Resolves with any response, whatever its code. */
  async #send(call: Call): Promise<Exchange> {
    if (this.#isClosed) throw new ApiError(call.subject, { code: 0, message: 'the client has been closed' });
    const { requestTimeoutMs = 60_000, credentialsMaxAgeMs = 60_000, onAttempt } = this.#options;
    const logger = this.#logger;
    this.#transport ??= new Transport(this.target, {
      requestTimeoutMs,
      credentialsMaxAgeMs,
      logger,
      onAttempt,
    });
    const exchange = await this.#transport.send(call);
    logWarnings(this.#warnOnce, call.subject.type, exchange.headers.warning);
    return exchange;
  }
}

export function createHttpCluster(options: HttpClusterOptions = {}): HttpCluster {
  return new HttpCluster(options);
}
