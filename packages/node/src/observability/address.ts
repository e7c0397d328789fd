export interface BindAddress {
  /** `undefined` is every interface. */
  readonly host: string | undefined;
  readonly port: number;
}

export const ADDRESS_FORMS = 'an address such as :8080 or 127.0.0.1:8080, or 0 for off';

/** Reads `host:port`, `[ipv6]:port` or `:port`, as Go does; `0` is off. Anything else is `undefined`. */
export function parseAddress(text: string): BindAddress | 'off' | undefined {
  if (text === '0') return 'off';
  const [, ipv6, name, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))?:(\d{1,5})$/i.exec(text) ?? [];
  return port && Number(port) <= 65_535 ? { host: ipv6 ?? name, port: Number(port) } : undefined;
}
