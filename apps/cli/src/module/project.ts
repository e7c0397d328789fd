import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { operatorName } from '../names.ts';

/** The nearest file of this name in the folders above a module. */
function findAbove(path: string, name: string): string | undefined {
  const folder = dirname(resolve(path));
  const file = join(folder, name);
  if (existsSync(file)) return file;
  return folder === dirname(folder) ? undefined : findAbove(folder, name);
}

/** The name of a module's package, without its scope, or else of its folder. */
export function projectName(module: string): string {
  const file = findAbove(module, 'package.json');
  const text = file ? readFileSync(file, 'utf8').replace(/^\uFEFF/, '') : '{}';
  const { name = dirname(file ?? resolve(module)) } = JSON.parse(text) as { name?: string };
  return operatorName(basename(name));
}

/** The `kubeactor` command of the copy that a module's project has installed, if it has one. */
export function projectCommand(module: string): string | undefined {
  const command = findAbove(module, 'node_modules/kubeactor/dist/cli.js');
  return command && realpathSync(command);
}
