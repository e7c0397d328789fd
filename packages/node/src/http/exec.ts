import { randomBytes } from 'node:crypto';
import type { Duplex, Writable } from 'node:stream';
import { ApiError, MAX_OUTPUT_BYTES, type ExecResult, type ExtendedRequest } from '@kubeactor/core';
import { listen, type Exchange } from './exchange.ts';
import { notKubernetes, parseJson, UnreadableAnswer } from './json-buffer.ts';

// Kubernetes' remote command protocol: each WebSocket message begins with the number of its stream.

type Exec = Extract<ExtendedRequest['operation'], { name: 'exec' }>;

const [STDIN, STDOUT, STDERR, STATUS, CLOSE] = [0, 1, 2, 3, 255];
const STDIN_CHUNK_BYTES = 32 * 1024;
const MASKED_BINARY = { binary: true, mask: true, fin: true, compress: false };

/**
 * The framing of `ws`, which it exports and its typings leave out. The transport makes the handshake, so that a
 * command gets the credentials, the proxy and the check of the Lease that any other request does.
 */
export interface Framing {
  readonly Receiver: new (options: { maxPayload: number }) => Writable;
  readonly Sender: new (socket: Duplex) => {
    send(data: Uint8Array, options: typeof MASKED_BINARY): void;
    pong(data: Uint8Array, mask: boolean): void;
  };
}

export async function loadFraming(): Promise<Framing> {
  return (await import('ws')) as unknown as Framing;
}

/** Only version 5 can close the standard input. Version 4 also reaches the API servers before 1.30. */
export function execHeaders({ stdin }: Exec): Record<string, string> {
  return {
    'sec-websocket-version': '13',
    'sec-websocket-key': randomBytes(16).toString('base64'),
    'sec-websocket-protocol': `v${stdin === undefined ? 4 : 5}.channel.k8s.io`,
  };
}

/** The server's errors quote the kubelet's URL and the command, whose arguments may hold a password. */
export function withoutArguments(message: string, { command }: Exec): string {
  const longestFirst = command.slice(1).sort((a, b) => b.length - a.length);
  return longestFirst
    .filter((word) => word.length > 3)
    .flatMap((word) => [word, JSON.stringify(word).slice(1, -1)])
    .reduce((text, word) => text.replaceAll(word, '…'), message.replace(/\?\S*command=[^\s"\\]*/g, ''));
}

interface ExecStatus {
  readonly status?: string;
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly { reason?: string; message?: string }[] };
}

function exitCodeOf(request: ExtendedRequest, exec: Exec, text: string): number {
  if (text === '')
    throw new UnreadableAnswer('the connection ended before the command did. It may have run.');
  const { status, code, reason, message = '', details } = (parseJson(text) ?? {}) as ExecStatus;
  if (status === 'Success') return 0;
  const exitCode = Number(details?.causes?.find((cause) => cause.reason === 'ExitCode')?.message);
  if (Number.isInteger(exitCode)) return exitCode;
  throw new ApiError(request, { code: code || 500, reason, message: withoutArguments(message, exec) });
}

/**
 * A command may end before it has read its input, and the server then hangs up. Node destroys a socket whose write
 * fails, along with the exit code that waits unread. So only the reading side may end this connection.
 */
function ignoreFailedWrites(socket: Duplex): void {
  const write = socket._write.bind(socket);
  socket._write = (chunk, encoding, done) => write(chunk, encoding, () => done());
  const writev = socket._writev?.bind(socket);
  if (writev) socket._writev = (chunks, done) => writev(chunks, () => done());
}

/** Feeds a command its input and gathers its output, until the server ends the connection. */
export async function runCommand(
  { Receiver, Sender }: Framing,
  { socket }: Exchange,
  request: ExtendedRequest,
  exec: Exec,
): Promise<ExecResult> {
  if (!socket) throw notKubernetes('opens no WebSocket');
  const { signal } = request;
  const streams = new Map<number | undefined, Buffer[]>([STDOUT, STDERR, STATUS].map((id) => [id, []]));
  const textOf = (id: number): string => Buffer.concat(streams.get(id) ?? []).toString();
  let bytes = 0;
  let end = (): void => undefined;
  try {
    signal?.throwIfAborted();
    await new Promise<void>((resolve) => {
      end = resolve;
      if (signal) listen(signal, end);
      ignoreFailedWrites(socket);
      const sender = new Sender(socket);
      const receiver = new Receiver({ maxPayload: MAX_OUTPUT_BYTES + 1 });
      receiver.on('message', (message: Buffer) => {
        if (message[0] !== STATUS || message.length > 64 * 1024) bytes += message.length - 1;
        if (bytes > MAX_OUTPUT_BYTES) end();
        else streams.get(message[0])?.push(message.subarray(1));
      });
      receiver.on('ping', (data: Buffer) => sender.pong(data, true));
      receiver.on('error', (error) => {
        if ('code' in error && error.code === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH') bytes = Infinity;
        end();
      });
      receiver.on('conclude', end);
      socket.on('data', (chunk: Buffer) => receiver.write(chunk));
      socket.on('end', end).on('close', end).resume();
      if (socket.destroyed) end();
      if (exec.stdin === undefined) return;
      const input = Buffer.from(exec.stdin);
      for (let at = 0; at < input.length; at += STDIN_CHUNK_BYTES)
        sender.send(
          Buffer.concat([Buffer.of(STDIN), input.subarray(at, at + STDIN_CHUNK_BYTES)]),
          MASKED_BINARY,
        );
      sender.send(Buffer.of(CLOSE, STDIN), MASKED_BINARY);
    });
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener('abort', end);
    socket.destroy();
  }
  if (bytes > MAX_OUTPUT_BYTES)
    throw new UnreadableAnswer('the command wrote more than 16 MiB, and may still be running.');
  return {
    stdout: textOf(STDOUT),
    stderr: textOf(STDERR),
    exitCode: exitCodeOf(request, exec, textOf(STATUS)),
  };
}
