import { once } from 'node:events';
import type { Server } from 'node:http';
import { type AddressInfo, isIPv6, type Socket } from 'node:net';
import { Server as TlsServer } from 'node:tls';
import type { BindAddress } from './address.ts';

export interface Listening {
  readonly url: string;
  /** Closes the port, and drops every connection. */
  close(): Promise<void>;
}

async function close(server: Server, sockets: Iterable<Socket>): Promise<void> {
  const closed = once(server.close(), 'close');
  for (const socket of sockets) socket.destroy();
  await closed;
}

/** Binds a server to its port. `purpose` and `address` are for the error if that fails. */
export async function listen(
  server: Server,
  bind: BindAddress,
  { purpose, address }: { readonly purpose: string; readonly address: string },
): Promise<Listening> {
  try {
    await once(server.listen(bind), 'listening');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const fault = code === 'EADDRINUSE' ? 'the port is in use' : `it cannot be bound (${code})`;
    throw new Error(
      `Cannot serve ${purpose} on ${address}: ${fault}. Choose another address, or 0 for off.`,
      { cause: error },
    );
  }
  const { address: host, port } = server.address() as AddressInfo;
  const scheme = server instanceof TlsServer ? 'https' : 'http';
  // A socket that has not finished its TLS handshake is not yet one of the HTTP server's connections.
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  return {
    url: `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    close: () => close(server, sockets),
  };
}
