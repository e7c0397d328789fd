import { createPrivateKey, X509Certificate } from 'node:crypto';

/** A certificate and its private key, as PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** The pair's certificate. Undefined if either does not parse, or if they do not belong together. */
export function certificateOf({ cert, key }: KeyPair): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(cert);
    return certificate.checkPrivateKey(createPrivateKey(key)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

export function expiryMs({ cert }: KeyPair): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

/** The certificates of a PEM bundle that signed this one. */
export function issuersIn(bundle: string, { cert }: KeyPair): string {
  const certificate = new X509Certificate(cert);
  const isIssuer = (pem: string): boolean => {
    try {
      return certificate.verify(new X509Certificate(pem).publicKey);
    } catch {
      return false;
    }
  };
  const blocks = bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks
    .filter(isIssuer)
    .map((pem) => `${pem}\n`)
    .join('');
}
