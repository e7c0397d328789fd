// Writes the API reference and the API reports from dist/. With --check, fails where they are stale.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { format } from 'prettier';
import { ENTRIES, ROOT } from '../package.ts';
import { referenceOf } from './reference.ts';
import { reportsOf } from './report.ts';

async function generate(): Promise<Map<string, string>> {
  const scratch = mkdtempSync(join(tmpdir(), 'kubeactor-api-'));
  try {
    const reports = [...reportsOf(ROOT, ENTRIES, scratch)].map(
      ([entry, text]) => [`api/${entry}.api.md`, text] as const,
    );
    const style = { parser: 'markdown', singleQuote: true, printWidth: 100, proseWrap: 'never' } as const;
    return new Map([...reports, ['docs/api.md', await format(referenceOf(ROOT, ENTRIES), style)]]);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;

for (const [name, text] of await generate()) {
  const path = join(ROOT, name);
  if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
  if (check) {
    console.error(
      `${name} is stale. If you meant to change the API, run npm run generate:api and commit the result.`,
    );
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    console.log(`Wrote ${name}`);
  }
}
