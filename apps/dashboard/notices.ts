import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The libraries that ship inside the dashboard. Minifying drops their headers, so a notice repeats them. */
const LIBRARIES = [
  {
    name: 'elkjs',
    files: 'app.js and elk-worker.js',
    licenseFile: 'LICENSE.md',
    copyrightFile: 'lib/elk-api.js',
    source: 'https://github.com/kieler/elkjs, and https://github.com/eclipse/elk for the layout itself',
  },
  {
    name: 'preact',
    files: 'app.js',
    licenseFile: 'LICENSE',
    copyrightFile: 'LICENSE',
    source: 'https://github.com/preactjs/preact',
  },
];

export const fileOf = (library: string, path: string): string =>
  join(dirname(createRequire(import.meta.url).resolve(`${library}/package.json`)), path);

/** Each library's licence, and `notice.txt`, by name. EPL-2.0 asks for the copyright lines and the way to the source. */
export async function noticeFiles(): Promise<Map<string, Uint8Array>> {
  const notices = new Map<string, Uint8Array>();
  const paragraphs = ["kubeactor's dashboard includes these libraries, minified and otherwise unchanged."];
  for (const { name, files, licenseFile, copyrightFile, source } of LIBRARIES) {
    const read = (path: string): Promise<string> => readFile(fileOf(name, path), 'utf8');
    const { version, license } = JSON.parse(await read('package.json')) as Record<string, string>;
    notices.set(`${name}-license.txt`, Buffer.from(await read(licenseFile)));
    paragraphs.push(
      [
        `${name} ${version}, in ${files}`,
        ...((await read(copyrightFile)).match(/Copyright \(c\) .*/g) ?? []),
        `Licence: ${license}. See ${name}-license.txt.`,
        `Its source code is available under that licence at ${source}`,
      ].join('\n'),
    );
  }
  return notices.set('notice.txt', Buffer.from(`${paragraphs.join('\n\n')}\n`));
}
