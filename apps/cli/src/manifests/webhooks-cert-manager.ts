import type { ServiceName } from '@kubeactor/core';

/** Has cert-manager keep an object's caBundle at the CA of the Certificate that it names. */
export const INJECT_CA = 'cert-manager.io/inject-ca-from';

const TEN_YEARS = '87600h';

/**
 * A lasting CA, and a certificate from it that is named as the Service is. A certificate that signed itself would
 * change the caBundle at each renewal, a minute before the kubelet brings the Pods their new files.
 */
export function certManagerObjects(
  { namespace, name }: ServiceName,
  secretName: string,
  labels: Record<string, string>,
): object[] {
  const object = (kind: string, objectName: string, spec: object): object => ({
    apiVersion: 'cert-manager.io/v1',
    kind,
    metadata: { name: objectName, namespace, labels },
    spec,
  });
  const [root, ca] = [`${name}-selfsigned`, `${name}-ca`];
  return [
    object('Issuer', root, { selfSigned: {} }),
    object('Certificate', ca, {
      isCA: true,
      commonName: 'kubeactor webhook CA',
      duration: TEN_YEARS,
      secretName: ca,
      privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' },
      issuerRef: { kind: 'Issuer', name: root },
    }),
    object('Issuer', ca, { ca: { secretName: ca } }),
    object('Certificate', name, {
      dnsNames: [`${name}.${namespace}.svc`],
      secretName,
      privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Always' },
      issuerRef: { kind: 'Issuer', name: ca },
    }),
  ];
}
