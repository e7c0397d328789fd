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

// Timeouts only end a test that hangs. On busy cores, the long ones take several times as long as alone.
const timeout = TEST_TIER === 'quick' ? 120_000 : 300_000;

// An API server then takes more memory, and starts with about a quarter less CPU.
process.env.GOGC ??= '400';

export default defineConfig({
  resolve: {
    alias: [
      { find: /^kubeactor$/, replacement: entry('index') },
      { find: /^kubeactor\/(kinds|schemas|testing)$/, replacement: entry('$1') },
    ],
  },
  test: {
    testTimeout: timeout,
    hookTimeout: timeout,
    // Loading the source again for each small file would take much of the quick tier's time.
    isolate: TEST_TIER !== 'quick',
    // Each workspace has a vitest of its own, and would otherwise compile the same source again.
    experimental: { fsModuleCache: TEST_TIER === 'quick' },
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
        },
      },
      {
        extends: true,
        test: {
          name: 'real',
          include: [`**/*.${infix}real.test.ts`],
          exclude,
          globalSetup: 'test/support/global-setup.ts',
        },
      },
    ],
  },
});
