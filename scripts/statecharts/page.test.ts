import { readFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { PAGE, statechartsPage } from './page.ts';

it('docs/statecharts.md shows the machines as they are now', async () => {
  expect(await readFile(PAGE, 'utf8'), 'Run npm run generate:statecharts').toBe(await statechartsPage());
});
