import {
  createHash,
  generateKeyPairSync,
  randomBytes,
  sign,
  X509Certificate,
  type KeyObject,
} from 'node:crypto';
import { isIP } from 'node:net';
import type { KeyPair } from './key-pair.ts';

const ECDSA_WITH_SHA256 = '1.2.840.10045.4.3.2';
const COMMON_NAME = '2.5.4.3';

const publicDer = (key: KeyObject): Buffer => key.export({ type: 'spki', format: 'der' });
const bufferOf = (bytes: Uint8Array): ArrayBuffer => new Uint8Array(bytes).buffer;

/** A new CA, and a server certificate that it has signed. The CA's key is thrown away, so it can sign nothing else. */
export async function issueCertificate(
  hosts: readonly string[],
  validity: { readonly notBefore: Date; readonly notAfter: Date },
): Promise<KeyPair & { readonly ca: string }> {
  // Loaded only when a certificate is due. @peculiar/x509, which is built on these, keeps a global registry that
  // another version of it in the same process overwrites.
  const { AsnConvert, OctetString } = await import('@peculiar/asn1-schema');
  const x509 = await import('@peculiar/asn1-x509');
  const newKeys = (): { publicKey: KeyObject; privateKey: KeyObject } =>
    generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const [caKeys, keys] = [newKeys(), newKeys()];
  const caName = `kubeactor webhook CA ${randomBytes(6).toString('hex')}`;
  const caKeyId = createHash('sha256').update(publicDer(caKeys.publicKey)).digest().subarray(0, 20);

  const nameOf = (utf8String: string): InstanceType<typeof x509.Name> => {
    const value = new x509.AttributeValue({ utf8String });
    return new x509.Name([
      new x509.RelativeDistinguishedName([new x509.AttributeTypeAndValue({ type: COMMON_NAME, value })]),
    ]);
  };
  const signed = (
    subject: string,
    key: KeyObject,
    extensions: [id: string, value: object, critical?: true][],
  ): string => {
    const signatureAlgorithm = new x509.AlgorithmIdentifier({ algorithm: ECDSA_WITH_SHA256 });
    const tbsCertificate = new x509.TBSCertificate({
      version: x509.Version.v3,
      // The first byte keeps the number positive, and its encoding the shortest.
      serialNumber: bufferOf(Buffer.concat([Buffer.of(1), randomBytes(15)])),
      signature: signatureAlgorithm,
      issuer: nameOf(caName),
      subject: nameOf(subject),
      validity: new x509.Validity(validity),
      subjectPublicKeyInfo: AsnConvert.parse(publicDer(key), x509.SubjectPublicKeyInfo),
      extensions: new x509.Extensions(
        extensions.map(
          ([extnID, value, critical = false]) =>
            new x509.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) }),
        ),
      ),
    });
    const signatureValue = bufferOf(
      sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), caKeys.privateKey),
    );
    const certificate = new x509.Certificate({ tbsCertificate, signatureAlgorithm, signatureValue });
    return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate))).toString();
  };

  const names = hosts.map(
    (host) => new x509.GeneralName(isIP(host) ? { iPAddress: host } : { dNSName: host }),
  );
  return {
    ca: signed(caName, caKeys.publicKey, [
      [x509.id_ce_basicConstraints, new x509.BasicConstraints({ cA: true, pathLenConstraint: 0 }), true],
      [x509.id_ce_keyUsage, new x509.KeyUsage(x509.KeyUsageFlags.keyCertSign), true],
      [x509.id_ce_subjectKeyIdentifier, new x509.SubjectKeyIdentifier(caKeyId)],
    ]),
    cert: signed('kubeactor webhook', keys.publicKey, [
      [x509.id_ce_basicConstraints, new x509.BasicConstraints(), true],
      [x509.id_ce_keyUsage, new x509.KeyUsage(x509.KeyUsageFlags.digitalSignature), true],
      [x509.id_ce_extKeyUsage, new x509.ExtendedKeyUsage([x509.id_kp_serverAuth])],
      [x509.id_ce_subjectAltName, new x509.SubjectAlternativeName(names)],
      [
        x509.id_ce_authorityKeyIdentifier,
        new x509.AuthorityKeyIdentifier({ keyIdentifier: new x509.KeyIdentifier(caKeyId) }),
      ],
    ]),
    key: keys.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
