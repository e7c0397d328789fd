// The forms that the API server demands of a CRD's names.

export interface NameRule {
  readonly pattern: RegExp;
  readonly wanted: string;
}

const DNS_LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
export const KIND: NameRule = {
  pattern: /^[A-Z][A-Za-z0-9]{0,58}$/,
  wanted: 'up to 59 letters and digits, like "CronTab"',
};
export const LIST_KIND: NameRule = {
  pattern: /^[A-Za-z](?:[-A-Za-z0-9]{0,61}[A-Za-z0-9])?$/,
  wanted: 'up to 63 letters and digits, like "CronTabList"',
};
export const GROUP: NameRule = {
  pattern: new RegExp(`^(?:${DNS_LABEL}(?:\\.${DNS_LABEL})*)?$`),
  wanted: 'a lower-case DNS name with no version, like "example.com"',
};
export const OWN_GROUP: NameRule = {
  pattern: new RegExp(`^${DNS_LABEL}(?:\\.${DNS_LABEL})+$`),
  wanted: 'a lower-case DNS name with a dot and no version, like "example.com"',
};
export const LABEL: NameRule = {
  pattern: /^[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?$/,
  wanted: 'up to 63 lower-case letters, digits and hyphens, starting with a letter',
};
export const VERSION: NameRule = {
  pattern: LABEL.pattern,
  wanted: 'a version with no group, like "v1" or "v1alpha1"',
};
export const SCOPE: NameRule = { pattern: /^(?:Namespaced|Cluster)$/, wanted: '"Namespaced" or "Cluster"' };
export const PATH: NameRule = {
  pattern: /^\./,
  wanted: 'a path that starts with a dot, like ".spec.replicas"',
};

export function checkName(field: string, value: unknown, { pattern, wanted }: NameRule): void {
  if (typeof value === 'string' && pattern.test(value)) return;
  throw new Error(`${field} is ${JSON.stringify(value)}, but must be ${wanted}`);
}

export function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word.endsWith('sis')) return `${word.slice(0, -2)}es`;
  if (/(?:[aius]s|x|z|[cs]h)$/.test(word)) return `${word}es`;
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  // Any other final s is taken for a plural already, as in Endpoints.
  return word.endsWith('s') ? word : `${word}s`;
}
