// The least that a webhook can do: parse the review, and allow it.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { countPass, settings, tell } from './channel.ts';

const [cert, key] = ['tls.crt', 'tls.key'].map((name) => readFileSync(join(settings.certPath, name)));

createServer({ cert, key }, (incoming, outgoing) => {
  const chunks: Buffer[] = [];
  incoming.on('data', (chunk: Buffer) => chunks.push(chunk));
  incoming.on('end', () => {
    const { request } = JSON.parse(Buffer.concat(chunks).toString()) as { request: { uid: string } };
    const response = { uid: request.uid, allowed: true };
    countPass();
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response }));
  });
}).listen(settings.port, '127.0.0.1', () => tell('ready'));
