import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { NPM_ENV, scratchFolder } from '../support/package.ts';
import { runProcess } from '../support/process.ts';

export interface Image {
  readonly workdir: string;
  readonly entryPoint: readonly string[];
  readonly user: string;
}

/**
 * Carries out a project's Dockerfile without Docker, with a folder for each stage and this machine's Node for
 * each base image. It shows that the files that are copied are enough to build and to run.
 */
export async function buildImage(context: string): Promise<Image> {
  const linesOf = (name: string): string[] =>
    readFileSync(join(context, name), 'utf8')
      .split('\n')
      .filter((line) => /^[^#]/.test(line));
  const ignored = linesOf('.dockerignore');
  const stages = new Map<string | undefined, string>();
  let root = '';
  let image: Image = { workdir: '', entryPoint: [], user: 'root' };

  for (const line of linesOf('Dockerfile')) {
    const [instruction, ...words] = line.split(' ');
    const rest = words.join(' ');
    if (instruction === 'FROM') {
      root = scratchFolder();
      stages.set(words[2], root);
      image = { workdir: root, entryPoint: [], user: 'root' };
    } else if (instruction === 'WORKDIR') {
      image = { ...image, workdir: join(root, rest) };
      mkdirSync(image.workdir);
    } else if (instruction === 'COPY') {
      const [from = '', to = ''] = words.slice(-2);
      const source = stages.get(/^--from=(\S+)/.exec(rest)?.[1] ?? '') ?? context;
      const filter = (path: string): boolean =>
        source !== context || !ignored.includes(relative(context, path));
      const target = join(posix.isAbsolute(to) ? root : image.workdir, to);
      cpSync(join(source, from), target, { recursive: true, verbatimSymlinks: true, filter });
    } else if (instruction === 'RUN')
      await runProcess('sh', ['-c', rest], { cwd: image.workdir, env: NPM_ENV });
    else if (instruction === 'USER') image = { ...image, user: rest };
    else if (instruction === 'ENTRYPOINT') image = { ...image, entryPoint: JSON.parse(rest) as string[] };
    else throw new Error(`Teach buildImage the Dockerfile's line: ${line}`);
  }
  return image;
}
