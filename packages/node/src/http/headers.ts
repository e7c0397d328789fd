import type { Call } from './transport.ts';

const JSON_TYPE = 'application/json';
export const READ = { accept: JSON_TYPE };
const sending = (contentType: string): Call['headers'] => ({ ...READ, 'content-type': contentType });
/** An aggregated API server may have only whole objects to give. */
export const partial = (kind: string): Call['headers'] => ({
  accept: `${JSON_TYPE};as=${kind};g=meta.k8s.io;v=v1,${JSON_TYPE}`,
});

export const VERBS = {
  get: { method: 'GET', headers: READ },
  create: { method: 'POST', headers: sending(JSON_TYPE) },
  update: { method: 'PUT', headers: sending(JSON_TYPE) },
  patch: { method: 'PATCH', headers: sending('application/merge-patch+json') },
  apply: { method: 'PATCH', headers: sending('application/apply-patch+yaml') },
  delete: { method: 'DELETE', headers: sending(JSON_TYPE) },
} as const;

export const PATCH_HEADERS = {
  json: sending('application/json-patch+json'),
  strategic: sending('application/strategic-merge-patch+json'),
};
