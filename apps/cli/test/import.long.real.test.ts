import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { toCrd } from '@kubeactor/core';
import ts from 'typescript';
import { describe, expect, it } from 'vitest';
import { backupIn } from '../../../test/crd/backup.ts';
import { api, controlPlane, uniqueName } from '../../../test/support/control-plane.ts';
import { ROOT } from '../../../test/support/process.ts';
import { CommandFolder } from './command.ts';

const CONTROLLERS = `import { defineController } from 'kubeactor';
import { Backup } from './own/index.ts';
export default [defineController(Backup, { reconcile: ({ spec }, ctx) => ctx.setStatus({ copies: spec.copies }) })];`;

const USES = `import type { Backup } from './typed/index.ts';
export const target = (backup: Backup): string => backup.spec.target;
// @ts-expect-error The CRD says that it is a number.
export const copies = (backup: Backup): string | undefined => backup.spec.copies;`;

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
