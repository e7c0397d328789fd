import { fileURLToPath } from 'node:url';
import { defaultExclude, defineConfig } from 'vitest/config';

const entry = (name: string): string => fileURLToPath(new URL(`src/${name}.ts`, import.meta.url));

const REAL = '**/*.real.test.ts';
// Templates are projects of their own, and their tests run once they have been copied out.
const exclude = [...defaultExclude, 'dist/**', '**/template/**'];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^kubeactor$/, replacement: entry('index') },
      { find: /^kubeactor\/(kinds|testing)$/, replacement: entry('$1') },
    ],
  },
  test: {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    projects: [
      { extends: true, test: { name: 'unit', exclude: [...exclude, REAL] } },
      {
        extends: true,
        test: {
          name: 'real',
          include: [REAL],
          exclude,
          globalSetup: 'test/support/global-setup.ts',
          testTimeout: 120_000,
        },
      },
    ],
  },
});
