const JSON_TYPE = 'application/json';

/** A header's value is sent as UTF-8, which is how the server reads it. No error quotes one, since it may be a token. */
export function headerLines(headers: Readonly<Record<string, string | readonly string[]>>): string {
  const lineOf = (name: string, value: string): string => {
    if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && !/[^\t\x20-\x7e\x80-\uffff]/.test(value))
      return `${name}: ${value}\r\n`;
    throw new Error(
      `the header ${JSON.stringify(name)} has a line break, or another character that cannot be sent. Remove it.`,
    );
  };
  return Object.entries(headers)
    .flatMap(([name, values]) => [values].flat().map((value) => lineOf(name, value)))
    .join('');
}

export const READ = headerLines({ accept: JSON_TYPE });
const sending = (contentType: string): string => READ + headerLines({ 'content-type': contentType });
/** An aggregated API server may have only whole objects to give. */
export const partial = (kind: string): string =>
  headerLines({ accept: `${JSON_TYPE};as=${kind};g=meta.k8s.io;v=v1,${JSON_TYPE}` });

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
