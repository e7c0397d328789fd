/** One exposed port of one Service. `port` is the port's name, or its number if it has none. */
export interface Pool {
  readonly namespace: string;
  readonly service: string;
  readonly port: string;
}

/** Leaves a Kubernetes name as it is, and turns anything else into `%` and hex, whatever the server let through. */
const escape = (text: string): string =>
  text.replace(/[^a-z0-9-]/gu, (character) => Buffer.from(character).toString('hex').replace(/../g, '%$&'));

/**
 * As `shop_web_http`. It is the pool's key in the supervisor, its name in Traefik, and part of its file's name.
 * No escaped name has an underscore, so no two pools share one.
 */
export function nameOf({ namespace, service, port }: Pool): string {
  return [namespace, service, port].map(escape).join('_');
}

/** `undefined` for anything that `nameOf` would not give. */
export function poolNamed(name: string): Pool | undefined {
  try {
    const [namespace = '', service = '', port = ''] = name.split('_').map(decodeURIComponent);
    const pool = { namespace, service, port };
    return nameOf(pool) === name ? pool : undefined;
  } catch {
    return undefined;
  }
}
