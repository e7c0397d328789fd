import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { issueCertificate } from '../certificates/issue.ts';
import { certificateOf, expiryMs, issuersIn, type KeyPair } from '../certificates/key-pair.ts';

// A renewal takes three writes of the Secret, any of which any replica may make:
//
//   ca.crt   tls.*  next.*
//   A        a              at rest
//   A B      a      b       publish: each caBundle gains the new CA
//   A B      b              switch: the replicas serve the new certificate
//   B        b              drop: each caBundle loses the old CA

const DAY_MS = 86_400_000;
const LIFETIME_MS = 365 * DAY_MS;
const RENEW_BEFORE_MS = 120 * DAY_MS;
/** Allows for an API server whose clock is behind ours. */
const BACKDATE_MS = DAY_MS;
/** How long every API server is given to load a new caBundle. */
const PUBLISH_MS = 60_000;
/** How long every replica is given to load a new certificate. */
const SWITCH_MS = 600_000;

/** What the Secret holds. */
export interface Certificates {
  /** Every CA that must be trusted, as PEM. */
  readonly bundle: string;
  readonly serving: KeyPair;
  readonly next?: KeyPair | undefined;
}

export interface RenewalStep {
  readonly name: 'publish' | 'switch' | 'drop';
  /** How long until it is due. */
  readonly waitMs: number;
}

type SecretData = Readonly<Record<string, string | undefined>>;

/** Undefined if the Secret has no certificate that can be served. */
export function readCertificates(data: SecretData = {}): Certificates | undefined {
  const text = (key: string): string => Buffer.from(data[key] ?? '', 'base64').toString();
  const bundle = text('ca.crt');
  const pairOf = (name: string): KeyPair | undefined => {
    const pair = { cert: text(`${name}.crt`), key: text(`${name}.key`) };
    return certificateOf(pair) && issuersIn(bundle, pair) ? pair : undefined;
  };
  const serving = pairOf('tls');
  return serving && { bundle, serving, next: pairOf('next') };
}

/** As a merge patch of the Secret's `data`. */
export function secretDataOf({ bundle, serving, next }: Certificates): Record<string, string | null> {
  const encode = (text: string | undefined): string | null =>
    text ? Buffer.from(text).toString('base64') : null;
  return {
    'ca.crt': encode(bundle),
    'tls.crt': encode(serving.cert),
    'tls.key': encode(serving.key),
    'next.crt': encode(next?.cert),
    'next.key': encode(next?.key),
  };
}

function canServe(pair: KeyPair, host: string, nowMs: number): boolean {
  const certificate = new X509Certificate(pair.cert);
  return (
    nowMs < expiryMs(pair) && Boolean(isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host))
  );
}

/** `publishedForMs` is how long this replica has seen these certificates in the Secret, and their CAs in each caBundle. */
export function nextStep(
  { bundle, serving, next }: Certificates,
  host: string,
  nowMs: number,
  publishedForMs: number,
): RenewalStep {
  if (!canServe(next ?? serving, host, nowMs)) return { name: 'publish', waitMs: 0 };
  // If the present certificate no longer works, nothing is gained by waiting to switch.
  if (next)
    return { name: 'switch', waitMs: canServe(serving, host, nowMs) ? PUBLISH_MS - publishedForMs : 0 };
  if (bundle !== issuersIn(bundle, serving)) return { name: 'drop', waitMs: SWITCH_MS - publishedForMs };
  return { name: 'publish', waitMs: expiryMs(serving) - RENEW_BEFORE_MS - nowMs };
}

/** The certificates after a step. With none before, the first is served at once. */
export async function afterStep(
  step: RenewalStep['name'],
  before: Certificates | undefined,
  host: string,
  nowMs: number,
): Promise<Certificates> {
  if (before?.next && step === 'switch') return { bundle: before.bundle, serving: before.next };
  if (before && step === 'drop')
    return { bundle: issuersIn(before.bundle, before.serving), serving: before.serving };

  const latest = before && new X509Certificate((before.next ?? before.serving).cert);
  // Earlier names are kept, or replicas that disagree on the address would replace each other's certificate for ever.
  const earlierHosts = latest?.subjectAltName?.split(', ').map((entry) => entry.replace(/^[^:]+:/, '')) ?? [];
  // So is the earlier start, which keeps a replica whose clock is far ahead from issuing what is not yet valid.
  const notBefore = new Date(Math.min(nowMs - BACKDATE_MS, latest ? Date.parse(latest.validFrom) : Infinity));
  const { ca, ...pair } = await issueCertificate([...new Set([host, ...earlierHosts])], {
    notBefore,
    notAfter: new Date(nowMs + LIFETIME_MS),
  });
  return before
    ? { bundle: before.bundle + ca, serving: before.serving, next: pair }
    : { bundle: ca, serving: pair };
}
