import { createServer } from 'node:https';
import { hostname } from 'node:os';
import type { Cluster, Runtime } from '@kubeactor/core';
import { CertificateFiles } from '../certificates/certificate-files.ts';
import { issueCertificate } from '../certificates/issue.ts';
import type { Protection } from './endpoints.ts';
import { MetricsGuard } from './metrics-guard.ts';

const DAY_MS = 86_400_000;

/** `--metrics-secure`. With no folder, a certificate is made at each start, under a CA that no client knows. */
export function metricsProtection(
  cluster: Cluster,
  runtime: Runtime,
  certPath: string | undefined,
): Protection {
  const guard = new MetricsGuard(cluster, runtime);
  const files = certPath === undefined ? undefined : new CertificateFiles(certPath, runtime, 'metrics');
  return {
    refusalOf: (authorization) => guard.refusalOf(authorization),
    async createServer() {
      const server = createServer();
      const nowMs = runtime.clock.wallMs();
      const validity = { notBefore: new Date(nowMs - DAY_MS), notAfter: new Date(nowMs + 3_650 * DAY_MS) };
      if (files) await files.follow(({ serving }) => server.setSecureContext(serving));
      else {
        const { cert, key } = await issueCertificate([hostname(), 'localhost', '127.0.0.1'], validity);
        server.setSecureContext({ cert, key });
      }
      return server;
    },
    stop: () => files?.stop(),
  };
}
