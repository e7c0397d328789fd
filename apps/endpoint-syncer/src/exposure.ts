import type { Service, ServicePort } from 'kubeactor/kinds';

/** Lists the ports to expose, by name or number, as in `http, 8443`. */
export const EXPOSE = 'example.com/expose-ports';

const PORT = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const MAX_QUOTED = 80;

export interface Exposure {
  /** `undefined` if the annotation is malformed: a port then has a pool only if it had one before. */
  readonly ports: readonly ServicePort[] | undefined;
  /** What to tell the Service's owner. */
  readonly problem?: { readonly reason: string; readonly message: string };
}

export const idOf = ({ name, port }: ServicePort): string => name || String(port);

export const tcpPortsOf = (service: Service | undefined): ServicePort[] =>
  service?.spec?.ports?.filter(({ protocol = 'TCP' }) => protocol === 'TCP') ?? [];

export function exposureOf(service: Service | undefined): Exposure {
  const annotation = service?.metadata.annotations?.[EXPOSE];
  if (annotation === undefined) return { ports: [] };

  const entries = annotation.split(',').map((entry) => entry.trim());
  const malformed = entries.find((entry) => !PORT.test(entry));
  if (malformed !== undefined) {
    const message =
      `${EXPOSE} must list ports by name or number, as in "http, 8443", ` +
      `and ${JSON.stringify(malformed.slice(0, MAX_QUOTED))} is neither. No pool was added or removed.`;
    return { ports: undefined, problem: { reason: 'MalformedAnnotation', message } };
  }

  const isNamed = (port: ServicePort, entry: string): boolean =>
    entry === port.name || entry === String(port.port);
  const ports = tcpPortsOf(service).filter((port) => entries.some((entry) => isNamed(port, entry)));
  const unknown = entries.find((entry) => !ports.some((port) => isNamed(port, entry)));
  if (unknown === undefined) return { ports };
  const message = `${EXPOSE} lists "${unknown}", but the Service has no such TCP port.`;
  return { ports, problem: { reason: 'UnknownPort', message } };
}
