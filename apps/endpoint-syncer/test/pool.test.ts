import { mkdtemp, open, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { poolFolder } from '../src/pool-folder.ts';
import { nameOf, poolNamed } from '../src/pool.ts';
import { configOf } from '../src/traefik.ts';

const text = fc.string({ unit: fc.constantFrom(...'{{}}_./\\%"\n\0 aZ9-é😀') });

async function scratchFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'pools-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

it('any names give a pool name that is safe in a path, and that leads back to them', () => {
  fc.assert(
    fc.property(text, text, text, (namespace, service, port) => {
      const name = nameOf({ namespace, service, port });
      expect(name).toMatch(/^[a-z0-9%_-]+$/);
      expect(poolNamed(name)).toEqual({ namespace, service, port });
    }),
  );
});

it.each(['a_b', 'a_b_c_d', 'a_b_%', 'a_b_C', 'a_b_%61'])('%s names no pool', (name) => {
  expect(poolNamed(name)).toBeUndefined();
});

it("any text stays text in Traefik's configuration", () => {
  fc.assert(
    fc.property(text, text, (name, url) => {
      const config = configOf(name, [url]);
      expect(config).not.toContain('{{');
      expect(parse(config)).toMatchObject({
        http: { services: { [name]: { loadBalancer: { servers: [{ url }] } } } },
      });
    }),
  );
});

it('a file is replaced whole, so a reader that has it open still gets the old text', async () => {
  const folder = await scratchFolder();
  const store = poolFolder(folder);
  await store.write('a_b_c', 'old');
  const reader = await open(join(folder, 'pool.a_b_c.yaml'));
  onTestFinished(() => reader.close());
  await store.write('a_b_c', 'new');

  expect(await reader.readFile('utf8')).toBe('old');
  expect(await store.read('a_b_c')).toBe('new');
  expect(await readdir(folder)).toEqual(['pool.a_b_c.yaml']);
});

it('a draft that a crash left is found and removed, and files of others are not', async () => {
  const folder = await scratchFolder();
  const store = poolFolder(folder);
  for (const file of ['pool.a_b_c.draft', 'routes.yaml']) await writeFile(join(folder, file), '');
  for (const name of await store.names()) await store.remove(name);

  expect(await readdir(folder)).toEqual(['routes.yaml']);
});
