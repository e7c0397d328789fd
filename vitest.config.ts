import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const entry = (name: string): string => fileURLToPath(new URL(`src/${name}.ts`, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^kubeactor$/, replacement: entry('index') },
      { find: /^kubeactor\/(kinds|testing)$/, replacement: entry('$1') },
    ],
  },
  test: { testTimeout: 60_000, hookTimeout: 120_000 },
});
