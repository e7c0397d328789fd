import { randomInt } from 'node:crypto';
import { expect, it, vi } from 'vitest';
import { freePort } from './free-port.ts';

vi.mock('node:crypto', { spy: true });

it('does not give a port again, although its program has yet to bind it', async () => {
  const first = await freePort();
  vi.mocked<(min: number, max: number) => number>(randomInt).mockReturnValueOnce(first);

  expect(await freePort()).not.toBe(first);
});
