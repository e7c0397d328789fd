import type { EndpointSlice, Service, ServicePort } from 'kubeactor/kinds';

/** The ready endpoints of a port, each once and in order. Of a dual-stack Service, those of its first family. */
export function serverUrlsOf(
  service: Service,
  port: ServicePort,
  slices: readonly EndpointSlice[],
): string[] {
  const family = service.spec?.ipFamilies?.[0] ?? 'IPv4';
  const scheme = port.appProtocol === 'https' ? 'https' : 'http';
  const urls = slices.flatMap(({ addressType, ports, endpoints }) => {
    const target = ports?.find(({ name = '' }) => name === (port.name ?? ''))?.port;
    if (addressType !== family || target === undefined) return [];
    // The server sends null for a slice with no endpoints. A readiness that is not known counts as ready.
    return (endpoints ?? [])
      .filter(({ conditions }) => conditions?.ready !== false)
      .map(({ addresses: [ip] }) => `${scheme}://${family === 'IPv6' ? `[${ip}]` : ip}:${target}`);
  });
  return [...new Set(urls)].sort();
}

/** A file for Traefik's file provider that defines one service. It is JSON, which is also YAML. */
export function configOf(name: string, urls: readonly string[]): string {
  // Traefik refuses a load balancer with no settings, and with it the whole folder, so one default is spelt out.
  const loadBalancer = { passHostHeader: true, servers: urls.map((url) => ({ url })) };
  const json = JSON.stringify({ http: { services: { [name]: { loadBalancer } } } }, undefined, 2);
  // Traefik runs the file as a Go template first. In JSON, `{{` can occur only inside a string.
  return `${json.replaceAll('{{', String.raw`\u007b\u007b`)}\n`;
}
