import type { Timed } from '@kubeactor/inspector/api';
import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';

/** Told why a request failed, and `undefined` when one succeeds. */
export const OnConnection = createContext<(fault: string | undefined) => void>(() => undefined);

const TIMEOUT_MS = 10_000;

/** A page that was opened with a password in its URL may not fetch relative to that URL. */
export const urlOf = (path: string): URL => new URL(path, location.origin + location.pathname);

async function read<T>(path: string): Promise<T> {
  const response = await fetch(urlOf(path), { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error('The operator does not answer.');
  });
  if (!response.ok) throw new Error(`The operator answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as T;
}

/**
 * The latest answer at a path. It asks again one period after each answer or failure, so it reconnects by
 * itself and never has two requests open. A hidden tab asks for nothing.
 */
export function usePoll<T>(path: string, periodMs = 1_000): Timed<T> | undefined {
  const [answer, setAnswer] = useState<Timed<T>>();
  const onConnection = useContext(OnConnection);
  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    const poll = async (): Promise<void> => {
      try {
        const next = await read<Timed<T>>(path);
        if (!isWanted) return;
        setAnswer(next);
        onConnection(undefined);
      } catch (error) {
        if (!isWanted) return;
        onConnection((error as Error).message);
      }
      wait();
    };
    const wait = (): void => {
      timer = window.setTimeout(() => (document.hidden ? wait() : void poll()), periodMs);
    };
    void poll();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [path, periodMs, onConnection]);
  return answer;
}
