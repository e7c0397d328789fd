import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from './package.ts';

type Manifest = Partial<Record<'scripts' | 'dependencies' | 'devDependencies', Record<string, string>>>;

interface TurboPlan {
  readonly globalCacheInputs: { readonly files: object };
  readonly tasks: readonly { taskId: string; directory: string; inputs: object; dependencies: string[] }[];
}

const WORKSPACES = ['apps', 'packages'].flatMap((parent) =>
  readdirSync(join(ROOT, parent)).map((name) => `${parent}/${name}`),
);

const manifestIn = (folder: string): Manifest =>
  JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8')) as Manifest;
const rangesOf = ({ dependencies, devDependencies }: Manifest) => ({ ...devDependencies, ...dependencies });

it.each(WORKSPACES)('%s is checked and tested, with the libraries that the root names', (folder) => {
  const manifest = manifestIn(folder);
  // Turbo passes over a workspace that lacks a script, and says nothing.
  expect(manifest.scripts).toMatchObject({
    typecheck: expect.stringContaining('tsc'),
    lint: 'eslint .',
    test: expect.stringContaining(` ${folder}/`),
  });
  const rootRanges = rangesOf(manifestIn('.'));
  const shared = Object.entries(rangesOf(manifest)).filter(([name]) => name in rootRanges);
  expect(rootRanges).toMatchObject(Object.fromEntries(shared));
});

it("runs core's tests again for a change to core, and not for one to the dashboard", () => {
  const args = ['run', 'test', 'test:engine', 'test:product', '--dry=json'];
  const env = { ...process.env, TURBO_TELEMETRY_DISABLED: '1' };
  const output = execFileSync(join(ROOT, 'node_modules/.bin/turbo'), args, {
    cwd: ROOT,
    env,
    stdio: 'pipe',
    maxBuffer: Infinity,
  });
  const { globalCacheInputs, tasks } = JSON.parse(output.toString()) as TurboPlan;
  const inputsOf = (id: string): string[] =>
    tasks
      .filter(({ taskId }) => taskId === id)
      .flatMap(({ directory, inputs, dependencies }) => [
        ...Object.keys(inputs).map((path) => join(directory, path)),
        ...Object.keys(globalCacheInputs.files),
        ...dependencies.flatMap(inputsOf),
      ]);

  for (const id of ['@kubeactor/core#test', '//#test:engine']) {
    expect(inputsOf(id)).toContain('packages/core/src/index.ts');
    expect(inputsOf(id).filter((path) => path.startsWith('apps/'))).toEqual([]);
  }
  expect(inputsOf('//#test:product')).toContain('apps/dashboard/src/main.tsx');
});
