import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { installProgram } from '../support/control-plane.ts';
import { INSTALL_TIMEOUT_MS, tarball } from '../support/package.ts';
import { ROOT, runProcess } from '../support/process.ts';
import { UserProject } from './user-project.ts';

const DIST = 'node_modules/kubeactor/dist';

describe('installed from the tarball, and compiled under strict', () => {
  let project: UserProject;

  beforeAll(async () => {
    project = new UserProject();
    await project.install(await tarball());
  }, INSTALL_TIMEOUT_MS);

  /** esbuild heads the code of each source file with its path. */
  function sourcesOf(file: string): string[] {
    const code = readFileSync(join(project.folder, DIST, basename(file)), 'utf8');
    return [...new Set(code.match(/(?<=^\/\/ )(apps|packages|node_modules|src)\/\S+$/gm))];
  }

  async function effectsOfImporting(entry: string): Promise<{ started: string[]; code: string[] }> {
    const output = await project.node('import-effects.js', entry);
    const { started, loaded } = JSON.parse(output) as { started: string[]; loaded: string[] };
    return {
      started,
      code: loaded.flatMap((url) => (url.includes(DIST) && url.endsWith('.js') ? sourcesOf(url) : url)),
    };
  }

  it('the Greeting operator converges an object', async (test) => {
    await project.expectToConverge(test, (namespace) => ['main.js', '--namespace', namespace]);
  });

  it('importing kubeactor starts nothing, and loads no test or inspector code, nor the client', async () => {
    const { started, code } = await effectsOfImporting('kubeactor');

    expect(started).toEqual([]);
    expect(code).toContain('packages/core/src/manager/manager.ts');
    expect(
      code.filter((file) =>
        /packages\/(cluster|testing|inspector)|apps\/|@statelyai|crd\/built-in|re2js|@peculiar|cel-js|fast-check/.test(
          file,
        ),
      ),
    ).toEqual([]);
    const libraries = code.flatMap(
      (file) => /^file:.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1] ?? [],
    );
    // The program itself imports zod first.
    expect([...new Set(libraries)].sort()).toEqual(['kubeactor', 'rxjs', 'xstate', 'zod']);
  });

  it('importing the kinds loads no client-node code', async () => {
    const { code } = await effectsOfImporting('kubeactor/kinds');

    expect(code).toContain('packages/core/src/api/kinds/built-in.generated.ts');
    expect(code.filter((file) => file.includes('client-node'))).toEqual([]);
  });

  it('importing the schemas loads no library', async () => {
    const { code } = await effectsOfImporting('kubeactor/schemas');

    expect(code).toContain('packages/core/src/crd/built-in/schemas.generated.ts');
    // The program itself imports zod first.
    expect(code.filter((file) => /node_modules\/(?!zod\/)/.test(file))).toEqual([]);
  });

  it('serves the dashboard from its own files', async () => {
    expect(JSON.parse(await project.node('dashboard.js'))).toEqual([200, 200, 200, 200, 200]);
  });

  it("runs a CRD's rule on a duration, which core makes and the in-memory cluster compares", async () => {
    expect((await project.node('cel-rule.js')).trim().split('\n')).toEqual([
      'created',
      expect.stringContaining('spec.timeout: Invalid value: is over an hour'),
    ]);
  });

  it('has one copy of each library that it loads on demand', () => {
    const files = readdirSync(join(project.folder, DIST));
    const sources = files.filter((file) => file.endsWith('.js')).flatMap(sourcesOf);

    expect(files).toEqual(expect.arrayContaining(['cel-js.cjs', 'yaml.cjs']));
    expect(sources.filter((source) => /\/(cel-js|yaml)\/|on-demand/.test(source))).toEqual([]);
  });

  it('installs no library that it has copied in, and takes less than 7 MB itself', () => {
    const folder = join(project.folder, DIST);
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' });
    const installed = readdirSync(join(project.folder, 'node_modules'));
    const licenses = readFileSync(join(folder, 'third-party-licenses.txt'), 'utf8').split('\n');

    for (const library of ['commander', 'yaml']) {
      expect(installed).not.toContain(library);
      expect(licenses).toContain(library);
    }
    expect(files.reduce((sum, file) => sum + statSync(join(folder, file)).size, 0)).toBeLessThan(7e6);
  });

  it("has no copy of a library that it installs, and ships the dashboard's licences", () => {
    const licenses = readFileSync(join(project.folder, DIST, 'third-party-licenses.txt'), 'utf8').split('\n');

    for (const library of ['rxjs', 'winston']) expect(licenses).not.toContain(library);
    expect(licenses).toContain("The dashboard's notice.txt");
  });

  it('imports no file inside another package, and never calls createRequire', () => {
    const folder = join(project.folder, DIST);
    const code = readdirSync(folder)
      .filter(
        (file) => /\.c?js$/.test(file) && !readFileSync(join(folder, file), 'utf8').includes('// apps/cli/'),
      )
      .map((file) => readFileSync(join(folder, file), 'utf8'))
      .join('\n');
    const imported = Array.from(
      code.matchAll(/(?:from |import\(|require\()["']([@\w][^"':]*)["']/g),
      ([, name = '']) => name,
    );

    expect(imported).toEqual(expect.arrayContaining(['xstate', 'prom-client', 'socks']));
    expect(imported.filter((name) => /^(@[^/]+\/)?[^@/]+\//.test(name))).toEqual([]);
    expect(code.split('\n').filter((line) => line.includes('createRequire'))).toEqual([]);
  });

  it("gives one copy to require and to import, and Observables of the user's own rxjs", async () => {
    const script = `
      const { createManager } = require('kubeactor');
      const { changes } = createManager({ controllers: [] }).informer(require('kubeactor/kinds').Pod);
      import('kubeactor').then((imported) =>
        console.log(imported.createManager === createManager, changes instanceof require('rxjs').Observable));`;

    expect(await project.node('--no-warnings', '--eval', script)).toBe('true true\n');
  });

  it('the entries share one copy of core', () => {
    const files = readdirSync(join(project.folder, DIST)).filter((file) => file.endsWith('.js'));
    const sources = files.flatMap(sourcesOf);

    expect(sources).toContain('packages/core/src/api/api-error.ts');
    expect(sources).toEqual([...new Set(sources)]);
  });

  it.for([
    ['publint', '--strict'],
    ['attw', '--profile=esm-only'],
  ] as const)('%s finds no fault', async ([tool, flag]) => {
    const check = runProcess(join(ROOT, 'node_modules/.bin', tool), [await tarball(), flag]);

    await expect(check).resolves.toContain('kubeactor');
  });
});

// Only in CI, as it downloads a second Node.
describe.runIf(process.env.CI)('on Node 24, beside client-node 2', { timeout: INSTALL_TIMEOUT_MS }, () => {
  it("the Greeting operator converges an object, by itself and with that client's KubeConfig", async (test) => {
    const project = new UserProject(await installProgram('node', ['nodejs=24']));
    await project.install(await tarball(), '@kubernetes/client-node@2');
    // client-node's own declarations need skipLibCheck.
    await project.tsc(
      '--ignoreConfig',
      '--strict',
      '--skipLibCheck',
      '--module',
      'NodeNext',
      '--types',
      'node',
      'embedded.ts',
    );

    expect(await project.node('--version')).toMatch(/^v24\./);
    expect(JSON.parse(await project.node('import-effects.js', 'kubeactor'))).toMatchObject({ started: [] });
    expect(project.readJson('node_modules/@kubernetes/client-node/package.json')).toMatchObject({
      version: expect.stringMatching(/^2\./),
    });
    await project.expectToConverge(test, (namespace) => ['main.js', '--namespace', namespace]);
    await project.expectToConverge(test, (namespace) => ['embedded.js', namespace]);
  });
});
