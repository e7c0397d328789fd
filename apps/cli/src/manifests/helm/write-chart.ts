import { lstatSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MARK } from './chart.ts';

function ownerOf(path: string): 'nobody' | 'us' | 'someone else' {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return 'nobody';
  return stats.isFile() && readFileSync(path, 'utf8').includes(MARK) ? 'us' : 'someone else';
}

/** Replaces the files of an earlier run, and leaves those that the user has added. Writes all, or none. */
export function writeChart(folder: string, files: ReadonlyMap<string, string>): void {
  const templates = join(folder, 'templates');
  const obstacle = [folder, templates].find(
    (path) => statSync(path, { throwIfNoEntry: false })?.isDirectory() === false,
  );
  if (obstacle)
    throw new Error(`Cannot write a chart to ${folder}: ${obstacle} is a file, and not a folder.`);
  const foreign = [...files.keys()].filter((path) => ownerOf(join(folder, path)) === 'someone else');
  if (foreign.length > 0) {
    throw new Error(
      `Nothing was written, as ${folder} has files that this command did not write: ${foreign.join(', ')}. ` +
        'Choose another folder, or move those away.',
    );
  }
  mkdirSync(templates, { recursive: true });
  // An earlier run may have needed one of these, and this one not.
  for (const name of ['crds', 'webhooks', 'metrics']) {
    const path = join(templates, `${name}.yaml`);
    if (ownerOf(path) === 'us') rmSync(path);
  }
  for (const [path, text] of files) writeFileSync(join(folder, path), text);
}
