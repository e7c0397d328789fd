// Times each phase of a key's life while every other key's actors are alive, which is where a scan would show.
import { exponentialBackoff } from 'kubeactor';
import type { Figures } from '../protocol.ts';
import { elapsedMs, settings, tell } from './channel.ts';
import { Keys } from './keys.ts';

const HOUR_MS = 3_600_000;
const WARM_UP_KEYS = 3_000;

async function live(count: number, counted: boolean): Promise<Figures> {
  const backoff = exponentialBackoff({ minMs: HOUR_MS, maxMs: HOUR_MS });
  const keys = new Keys({ maxIdleKeys: Infinity, retry: { backoff } });
  await keys.supervisor.start();
  const createMs = await elapsedMs(() => keys.syncAll(count, { counted }));
  const failMs = await elapsedMs(() => keys.syncAll(count, { counted, fail: true }));
  const stopMs = await elapsedMs(() => keys.supervisor.stop());
  return { wallMs: createMs + failMs + stopMs, createMs, failMs, stopMs };
}

// Compiling would otherwise weigh most on the smaller size, and flatter the larger.
await live(Math.min(WARM_UP_KEYS, settings.count), false);
tell('done', await live(settings.count, true));
