import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { ROOT } from '../support/process.ts';
import { typeErrorsIn } from './type-check.ts';

/** Its blocks are signatures, which the compiler wrote. */
const GENERATED = 'docs/api.md';

const FAULTY = `
~~~ts title="answer.ts"
export const answer = 42;
~~~

1. In a list:

   ~~~ts
   import { answer } from './answer.ts';
   import { noSuchExport } from 'kubeactor';
   const text: string = answer;
   const loose = (value) => value;
   ~~~
`;

let errors: string[];

// One program for both tests, since loading the types takes most of the time.
beforeAll(() => {
  const paths = [...readdirSync(ROOT), ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)];
  const pages = paths
    .filter((path) => path.endsWith('.md') && path !== GENERATED)
    .map((path) => [path, readFileSync(join(ROOT, path), 'utf8')] as const);
  errors = typeErrorsIn(new Map([...pages, ['faulty', FAULTY]]));
});

it('compiles every TypeScript block of the manual as a complete module', () => {
  expect(errors.filter((error) => !error.startsWith('faulty:'))).toEqual([]);
});

it('reports a wrong import, a wrong type and an implicit any at their lines', () => {
  expect(errors.filter((error) => error.startsWith('faulty:'))).toEqual([
    expect.stringMatching(/^faulty:10: .*noSuchExport/),
    expect.stringMatching(/^faulty:11: .*'number' is not assignable to type 'string'/),
    expect.stringMatching(/^faulty:12: .*implicitly has an 'any' type/),
  ]);
});
