import { toCrd } from 'kubeactor';
import type { ConfigMap } from 'kubeactor/kinds';
import { adminRequest } from '@kubeactor/testing/control-plane/admin';
import type { LocalControlPlane } from '@kubeactor/testing/control-plane/local-control-plane';
import { Counter } from './counter.ts';
import { unconverged } from './verdict.ts';

const COUNTERS = '/apis/soak.example.com/v1/namespaces/default/counters';
const CHILDREN = '/api/v1/namespaces/default/configmaps';

/** The users: they edit, delete and replace Counters, and meddle with the children. No proxy is in their way. */
export class Workload {
  /** Changes that the server accepted. */
  changes = 0;
  readonly #plane: LocalControlPlane;
  readonly #random: () => number;
  readonly #names: string[];
  #serial = 0;

  constructor(plane: LocalControlPlane, objects: number, random: () => number) {
    this.#plane = plane;
    this.#random = random;
    this.#names = Array.from({ length: objects }, () => this.#newName());
  }

  async install(): Promise<void> {
    await this.#plane.kubectl(['create', '--filename=-'], JSON.stringify(toCrd(Counter)));
    await this.#plane.kubectl(['wait', '--for=condition=Established', 'crd/counters.soak.example.com']);
    for (const name of this.#names) await this.#create(name);
  }

  /** One random change. It may fail, as when the server is down or the object is on its way out. */
  async change(): Promise<void> {
    const slot = Math.floor(this.#random() * this.#names.length);
    const name = this.#names[slot] ?? '';
    const dice = this.#random();
    try {
      if (dice < 0.75) {
        const edit = { spec: { value: ++this.#serial } };
        await this.#send('PATCH', `${COUNTERS}/${name}`, edit).catch(() => this.#create(name));
      } else if (dice < 0.8) {
        await this.#send('PATCH', `${CHILDREN}/${name}`, { data: { value: 'drifted' } });
      } else if (dice < 0.85) {
        await this.#send('DELETE', `${CHILDREN}/${name}`);
      } else if (dice < 0.9) {
        // A later edit brings the name back, with a new UID.
        await this.#send('DELETE', `${COUNTERS}/${name}`);
      } else {
        // Ever new names show up whatever the operator keeps for keys that have gone.
        await this.#send('DELETE', `${COUNTERS}/${name}`);
        await this.#create((this.#names[slot] = this.#newName()));
      }
      this.changes++;
    } catch {
      // The verdict is on what the server holds, so a change that failed only goes uncounted.
    }
  }

  /** Brings back any Counter that is missing, and says what the operator has yet to put right. */
  async outstanding(): Promise<string[]> {
    const counters = await this.#list<Counter>(COUNTERS);
    const present = new Set(counters.map(({ metadata }) => metadata.name));
    const missing = this.#names.filter((name) => !present.has(name));
    for (const name of missing) await this.#create(name);
    const faults = unconverged(counters, await this.#list<ConfigMap>(CHILDREN));
    return [...faults, ...missing.map((name) => `${name} is new`)];
  }

  #newName(): string {
    return `counter-${++this.#serial}`;
  }

  #create(name: string): Promise<string> {
    const counter = {
      apiVersion: 'soak.example.com/v1',
      kind: 'Counter',
      metadata: { name },
      spec: { value: 0 },
    };
    return this.#send('POST', COUNTERS, counter);
  }

  async #list<T>(path: string): Promise<T[]> {
    return (JSON.parse(await this.#send('GET', path)) as { items: T[] }).items;
  }

  #send(method: string, path: string, body?: object): Promise<string> {
    return adminRequest(this.#plane, method, path, body);
  }
}
