import {
  apiVersionOf,
  type Cluster,
  type JsonObject,
  type KubeObject,
  type ListPage,
  type ListRequest,
  type ObjectRequest,
  type Resource,
  type WatchRequest,
} from '@kubeactor/core';
import { onTestFinished } from 'vitest';
import { refusalOf, type Subject } from './subjects.ts';

type Body = JsonObject & { metadata?: object };
type Answer = KubeObject & JsonObject;

/** Short ways to make requests in a namespace of one test's own. */
export class Session {
  readonly cluster: Cluster;
  readonly namespace: string;

  private constructor(cluster: Cluster, namespace: string) {
    this.cluster = cluster;
    this.namespace = namespace;
  }

  static async open(subject: Subject): Promise<Session> {
    return new Session(subject.cluster(), await subject.freshNamespace());
  }

  async write(
    verb: 'create' | 'update' | 'patch' | 'apply',
    type: Resource,
    name: string | undefined,
    content: Body = {},
    options: Partial<ObjectRequest> = {},
  ): Promise<Answer> {
    const body = {
      apiVersion: apiVersionOf(type),
      kind: type.kind,
      ...content,
      metadata: { name, ...content.metadata },
    };
    return this.#send({ verb, type, name, body, fieldManager: 'ann', ...options });
  }

  get(type: Resource, name: string): Promise<Answer> {
    return this.#send({ verb: 'get', type, name });
  }

  delete(type: Resource, name: string, options: object = {}): Promise<Answer | undefined> {
    return this.#send({ verb: 'delete', type, name, body: options });
  }

  async list(
    type: Resource,
    options: Partial<ListRequest> = {},
  ): Promise<ListPage & { names: string[]; objects: KubeObject[] }> {
    const objects: KubeObject[] = [];
    const page = await this.cluster.list({ type, namespace: this.namespace, ...options }, (each) =>
      objects.push(each),
    );
    return { ...page, objects, names: objects.map((each) => each.metadata.name) };
  }

  /** A list that grows by a line such as `ADDED a` for each event but bookmarks. */
  watch(type: Resource, options: Omit<WatchRequest, 'type'>): string[] {
    const lines: string[] = [];
    const subscription = this.cluster.watch({ type, namespace: this.namespace, ...options }).subscribe({
      next(event) {
        if ('object' in event) lines.push(`${event.type} ${event.object.metadata.name}`);
        else if (event.type === 'OPENED') lines.push(event.type);
      },
      error: (error) => lines.push(refusalOf(error)),
      complete: () => lines.push('ENDED'),
    });
    onTestFinished(() => {
      subscription.unsubscribe();
    });
    return lines;
  }

  async #send(request: ObjectRequest): Promise<Answer> {
    return (await this.cluster.request({ ...request, namespace: this.namespace })).object as Answer;
  }
}

export function outcomeOf(request: Promise<unknown>): Promise<string> {
  return request.then(() => 'accepted', refusalOf);
}
