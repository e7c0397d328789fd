import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, type TestContext } from 'vitest';
import { api, controlPlane, freshNamespace, installCrd, kubectlApply } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { NPM_ENV, scratchFolder } from '../support/package.ts';
import { runProcess, startProcess, type ProcessOptions } from '../support/process.ts';

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    module: 'NodeNext',
    target: 'ES2023',
    types: ['node'],
    // A user who publishes a library of controllers needs every inferred type to have a name they can reach.
    declaration: true,
  },
  exclude: ['embedded.ts'],
};

/** The files of ./project as a user's own project, outside the checkout. */
export class UserProject {
  readonly folder = scratchFolder();
  readonly #node: string;
  readonly #options: ProcessOptions;

  constructor(node = process.execPath) {
    this.#node = node;
    const PATH = [dirname(node), process.env.PATH].join(delimiter);
    const env = { ...NPM_ENV, PATH, KUBECONFIG: controlPlane.kubeconfig };
    this.#options = { cwd: this.folder, env, test: false };
  }

  /** Installs the packages, and compiles the project against them. */
  async install(...packages: string[]): Promise<void> {
    cpSync(new URL('project', import.meta.url), this.folder, { recursive: true });
    writeFileSync(join(this.folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
    writeFileSync(join(this.folder, 'tsconfig.json'), JSON.stringify(TSCONFIG));
    await runProcess('npm', ['install', '--engine-strict', 'zod@4', ...packages], this.#options);
    await this.tsc();
  }

  tsc(...args: string[]): Promise<string> {
    return this.node(fileURLToPath(import.meta.resolve('typescript/bin/tsc')), ...args);
  }

  node(...args: string[]): Promise<string> {
    return runProcess(this.#node, args, this.#options);
  }

  readJson<T>(path: string): T {
    return JSON.parse(readFileSync(join(this.folder, path), 'utf8')) as T;
  }

  /** Runs a program on a namespace of its own, and waits for it to converge a Greeting there. */
  async expectToConverge(test: TestContext, argsFor: (namespace: string) => string[]): Promise<void> {
    await installCrd(JSON.parse(await this.node('print-crd.js')) as Parameters<typeof installCrd>[0]);
    const namespace = await freshNamespace();
    startProcess(this.#node, argsFor(namespace), { ...this.#options, test });

    const metadata = { namespace, name: 'hello' };
    await kubectlApply([
      { apiVersion: 'example.com/v1', kind: 'Greeting', metadata, spec: { message: 'Hi!' } },
    ]);

    await eventually(async () => {
      expect(await api('GET', `/apis/example.com/v1/namespaces/${namespace}/greetings/hello`)).toMatchObject({
        status: { length: 3, observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] },
      });
    });
    expect(await api('GET', `/api/v1/namespaces/${namespace}/configmaps/hello`)).toMatchObject({
      data: { message: 'Hi!' },
    });
  }
}
