import { fileURLToPath } from 'node:url';
import { defaultExclude, defineConfig } from 'vitest/config';

const entry = (name: string): string => fileURLToPath(new URL(`src/${name}.ts`, import.meta.url));

const REAL = '**/*.real.test.ts';
const LONG = '**/*.long.{real.,}test.ts';

/** `npm test` runs the quick tier, and `npm run test:full` the long one. With no tier, any file can be run. */
const { TEST_TIER, TEST_EXCLUDE } = process.env;
if (TEST_TIER && !['quick', 'long'].includes(TEST_TIER)) {
  throw new Error(`TEST_TIER must be quick or long, not "${TEST_TIER}".`);
}
const infix = TEST_TIER === 'long' ? 'long.' : '';
// Templates are projects of their own, and their tests run once they have been copied out.
const exclude = [...defaultExclude, 'dist/**', '**/template/**'];
if (TEST_TIER === 'quick') exclude.push(LONG);
// vitest's own --exclude does not reach projects.
if (TEST_EXCLUDE) exclude.push(TEST_EXCLUDE);

export default defineConfig({
  resolve: {
    alias: [
      { find: /^kubeactor$/, replacement: entry('index') },
      { find: /^kubeactor\/(kinds|schemas|testing)$/, replacement: entry('$1') },
    ],
  },
  test: {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    restoreMocks: true,
    // A test that starts vitest itself chooses its own files.
    env: { TEST_TIER: '', TEST_EXCLUDE: '' },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: [`**/*.${infix}test.ts`],
          exclude: [...exclude, REAL],
          // Loading the source again for each small file would take a third of the quick tier's time.
          isolate: TEST_TIER !== 'quick',
        },
      },
      {
        extends: true,
        test: {
          name: 'real',
          include: [`**/*.${infix}real.test.ts`],
          exclude,
          globalSetup: 'test/support/global-setup.ts',
          testTimeout: 120_000,
        },
      },
    ],
  },
});
