import type { Duplex } from 'node:stream';
import type { Logger } from '@kubeactor/core';
import type { WebSocket } from 'ws';
import type { LiveActors } from '../stream/live-actors.ts';
import { statelyWire } from '../stream/stately-wire.ts';
import { Tap, type Narrowing } from '../stream/tap.ts';

export interface StreamLimits {
  /** Also the largest burst. */
  readonly messagesPerSecond: number;
  /** A viewer with more than this unsent is dropped. */
  readonly maxBufferedBytes: number;
  readonly maxViewers: number;
}

export const STREAM_LIMITS: StreamLimits = {
  messagesPerSecond: 1_000,
  maxBufferedBytes: 8 * 2 ** 20,
  maxViewers: 16,
};

const GRANTS_PER_SECOND = 10;
/** Lets the kernel find a viewer that vanished while there was nothing to send. */
const PING_PERIOD_MS = 30_000;

export interface ViewerEnvironment {
  readonly actors: LiveActors;
  readonly limits: StreamLimits;
  readonly logger: Logger;
}

/** Streams to one WebSocket until it closes. `connection` is the socket under it. */
export function streamTo(
  viewer: WebSocket,
  connection: Duplex,
  narrowing: Narrowing,
  { actors, limits, logger }: ViewerEnvironment,
): void {
  const { messagesPerSecond, maxBufferedBytes } = limits;
  const flush = (): void => {
    connection.uncork();
    if (viewer.bufferedAmount <= maxBufferedBytes) return;
    logger.warn('Dropped a viewer of the inspector that was not keeping up');
    viewer.terminate();
  };
  const send = (message: object): void => {
    if (viewer.readyState !== viewer.OPEN) return;
    // The messages of one turn of the event loop share a system call.
    if (connection.writableCorked === 0) {
      connection.cork();
      setImmediate(flush);
    }
    viewer.send(JSON.stringify(message));
  };
  const tap = new Tap(actors, narrowing, statelyWire(send));
  const timers = [
    setInterval(
      () => tap.grant(messagesPerSecond / GRANTS_PER_SECOND, messagesPerSecond),
      1_000 / GRANTS_PER_SECOND,
    ),
    setInterval(() => viewer.ping(), PING_PERIOD_MS),
  ];
  viewer.on('error', () => viewer.terminate());
  viewer.on('close', () => {
    timers.forEach(clearInterval);
    tap.close();
  });
  tap.grant(messagesPerSecond);
}
