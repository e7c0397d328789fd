// The forms that Kubernetes gives to names.

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_NAME = /^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;

/** The form of a namespace's name. */
export function isDnsLabel(text: string): boolean {
  return DNS_LABEL.test(text);
}

/** The form of most objects' names. */
export function isDnsSubdomain(text: string): boolean {
  return DNS_SUBDOMAIN.test(text);
}

export function isLabelValue(text: string): boolean {
  return text === '' || LABEL_NAME.test(text);
}

/** The form of a label's key and of a finalizer: a name, perhaps behind a domain and a slash. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/');
  return LABEL_NAME.test(text.slice(slash + 1)) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)));
}

/** Any text in lower-case letters, digits and dashes. It may be empty. Leases are named by it, so it must not change. */
export function slugOf(text: string, maxLength: number): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, maxLength)
    .replace(/^-|-$/g, '');
}
