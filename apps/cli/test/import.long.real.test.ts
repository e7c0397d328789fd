import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { defineResource, toCrd } from '@kubeactor/core';
import { schemaOf } from '@kubeactor/core/schemas';
import ts from 'typescript';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { backupIn } from '../../../test/crd/backup.ts';
import { api, controlPlane, uniqueName } from '../../../test/support/control-plane.ts';
import { ROOT } from '../../../test/support/process.ts';
import { CommandFolder } from './command.ts';

const uncapitalized = (name: string): string => name.charAt(0).toLowerCase() + name.slice(1);

const CONTROLLERS = `import { defineController } from 'kubeactor';
import { Backup } from './own/index.ts';
export default [defineController(Backup, { reconcile: ({ spec }, ctx) => ctx.setStatus({ copies: spec.copies }) })];`;

const USES = `import type { Backup } from './typed/index.ts';
export const target = (backup: Backup): string => backup.spec.target;
// @ts-expect-error The CRD says that it is a number.
export const copies = (backup: Backup): string | undefined => backup.spec.copies;`;

const EMBEDDED = [
  'JobTemplateSpec',
  'StatefulSetSpec',
  'PersistentVolumeClaimSpec',
  'HorizontalPodAutoscalerSpec',
  'ServiceSpec',
  'NetworkPolicySpec',
  'ResourceQuotaSpec',
  'LimitRangeSpec',
] as const;

/** Hands each imported part to the built-in kind that it is from. */
const WRITES = `import type { Client } from 'kubeactor';
import * as kinds from 'kubeactor/kinds';
import type { Embedder } from './index.ts';
export async function write(client: Client, { spec }: Required<Embedder>): Promise<void> {
  await client.create(kinds.Job, { spec: spec.jobTemplateSpec.spec });
  const cronJob = await client.create(kinds.CronJob, { spec: { jobTemplate: spec.jobTemplateSpec } });
  const jobTemplate: kinds.JobTemplateSpec = spec.jobTemplateSpec;
  await client.update(kinds.CronJob, { ...cronJob, spec: { schedule: '@daily', jobTemplate } });
  await client.patch(kinds.StatefulSet, { name: 'a' }, { spec: spec.statefulSetSpec });
  await client.patch(kinds.StatefulSet, { name: 'a' }, { spec: spec.statefulSetSpec }, { type: 'strategic' });
${EMBEDDED.slice(1)
  .map(
    (name) =>
      `  await client.apply(kinds.${name.replace('Spec', '')}, { spec: spec.${uncapitalized(name)} });`,
  )
  .join('\n')}
}`;

const NESTED = `import type { EmbedderContainer, EmbedderProbe, EmbedderQuantity } from './embedder.ts';
export const probeOf = (container: EmbedderContainer): EmbedderProbe | undefined => container.readinessProbe;
export const sizes: EmbedderQuantity[] = [1, '1Gi'];`;

/** What tsc says of the folder's own files. The command itself would also check all of kubeactor's source. */
function typeErrorsByFile(folder: string): Record<string, string[]> {
  const config = { extends: join(ROOT, 'tsconfig.base.json'), compilerOptions: { noUnusedLocals: true } };
  const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, folder);
  const program = ts.createProgram(fileNames, { ...options, typeRoots: [join(ROOT, 'node_modules/@types')] });
  const errorsIn = (file: string): string[] =>
    ts
      .getPreEmitDiagnostics(program, program.getSourceFile(file))
      .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
  return Object.fromEntries(fileNames.map((file) => [relative(folder, file), errorsIn(file)]));
}

describe('kubeactor import', () => {
  it('reads a CRD from a cluster, into modules that compile and that --check holds to the original', async (test) => {
    const crd = toCrd(backupIn(`${uniqueName()}.example.com`));
    const stored = await api('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd);
    const folder = new CommandFolder(test, {
      'package.json': '{ "type": "module" }',
      'released.json': JSON.stringify(stored),
      'controllers.ts': CONTROLLERS,
      'uses.ts': USES,
    });
    symlinkSync(join(ROOT, 'node_modules'), join(folder.path, 'node_modules'));
    const fromCluster = ['import', crd.metadata.name, '--kubeconfig', controlPlane.kubeconfig];
    const check = () => folder.run('manifests', 'controllers.ts', '--check', 'released.json');

    expect(await folder.run(...fromCluster, '--out', 'typed')).toEqual({
      code: 0,
      output:
        'typed/backup.ts: Backup\nThese are types alone. To have objects checked in memory too, ' +
        'apply their CRDs: with env.applyYaml in a test, and with -f in dev.\n',
    });
    expect((await folder.run(...fromCluster, '--own', '--out', 'own')).code).toBe(0);
    expect(typeErrorsByFile(folder.path)).toEqual({
      'controllers.ts': [],
      'uses.ts': [],
      'own/backup.ts': [],
      'own/index.ts': [],
      'typed/backup.ts': [],
      'typed/index.ts': [],
    });
    expect(await check()).toEqual({ code: 0, output: 'No breaking change in 1 CRD.\n' });

    folder.write(
      'own/backup.ts',
      readFileSync(join(folder.path, 'own/backup.ts'), 'utf8').replace(
        'note: z.string().optional()',
        'note: z.string()',
      ),
    );
    expect(await check()).toEqual({
      code: 1,
      output: expect.stringContaining(`${crd.metadata.name}: v1: spec.note: it is newly required`),
    });
  });

  it.for<[string, (key: string, field: { properties?: object }) => unknown]>([
    ['whole', (_key, field) => field],
    // As controller-gen writes it by default.
    ['with no fields', (key, field) => (key === 'metadata' && field.properties ? { type: 'object' } : field)],
    [
      'kept as it is',
      (key, field) =>
        key === 'metadata' && field.properties
          ? { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }
          : field,
    ],
  ])(
    'gives types that the built-in kinds take, where embedded metadata is %s',
    async ([, asGenerated], test) => {
      const fields = EMBEDDED.map((name) => [uncapitalized(name), z.string().meta(schemaOf(name))] as const);
      const spec = z.object(Object.fromEntries(fields));
      const crd = toCrd(defineResource({ group: 'example.com', version: 'v1', kind: 'Embedder', spec }));
      const folder = new CommandFolder(test, {
        'package.json': '{ "type": "module" }',
        'crd.json': JSON.stringify(crd, asGenerated),
        'typed/writes.ts': WRITES,
        'own/writes.ts': WRITES,
        'own/nested.ts': NESTED,
      });
      symlinkSync(join(ROOT, 'node_modules'), join(folder.path, 'node_modules'));

      expect((await folder.run('import', 'crd.json', '--out', 'typed')).code).toBe(0);
      expect((await folder.run('import', 'crd.json', '--own', '--out', 'own')).code).toBe(0);

      const errors = Object.entries(typeErrorsByFile(folder.path));
      expect(errors).toHaveLength(7);
      // The last line of an error has its cause.
      expect(
        errors.flatMap(([file, texts]) => texts.map((text) => `${file}: ${text.split('\n').at(-1)?.trim()}`)),
      ).toEqual([]);
    },
  );

  it('names a CRD that the cluster does not have', async (test) => {
    const result = await new CommandFolder(test).run(
      'import',
      'nothings.example.com',
      '--kubeconfig',
      controlPlane.kubeconfig,
      '--out',
      'out',
    );

    expect(result).toEqual({
      code: 1,
      output: expect.stringMatching(/nothings.example.com: .* has no such CRD/),
    });
  });

  it('refuses a file that would not fit in the heap, and reads it in the heap that it asks for', async (test) => {
    const folder = new CommandFolder(test);
    const file = join(folder.path, 'dense.yaml');
    writeFileSync(file, `apiVersion: v1\nkind: Other\nnumbers: [${'1,'.repeat(150_000)}]\n`);
    const errorUnder = (mebibytes: string | undefined) => {
      const args = [
        `--max-old-space-size=${mebibytes}`,
        // As on Node 24. V8 counts this three times in its limit, though nothing can stay there.
        '--max-semi-space-size=64',
        '--import',
        'tsx',
        'apps/cli/src/main.ts',
        'import',
        file,
      ];
      return promisify(execFile)(process.execPath, [...args, '--out', folder.path], { cwd: ROOT }).then(
        String,
        String,
      );
    };
    const [, asked] =
      /needs about \d+ MiB of memory.*--max-old-space-size=(\d+)/.exec(await errorUnder('100')) ?? [];
    expect(await errorUnder(asked)).toContain('There is no CustomResourceDefinition in');
  });

  it('reads standard input', async (test) => {
    const args = [
      '--import',
      'tsx',
      'apps/cli/src/main.ts',
      'import',
      '-',
      '--out',
      new CommandFolder(test).path,
    ];
    const running = promisify(execFile)(process.execPath, args, { cwd: ROOT });
    running.child.stdin?.end(JSON.stringify(toCrd(backupIn('example.com'))));

    expect((await running).stdout).toMatch(/backup\.ts: Backup\n$/);
  });
});
