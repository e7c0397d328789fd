const DNS_LABEL = /^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/;

/** Leaves room for `-system`, and for what a Deployment adds to name its Pods. */
export const MAX_NAME_LENGTH = 45;

export function isDnsLabel(text: string): boolean {
  return DNS_LABEL.test(text);
}

/** A name that npm, Docker and Kubernetes all accept, made from a folder's or a package's. */
export function operatorName(text: string): string {
  const name = text
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, MAX_NAME_LENGTH)
    .replace(/^-|-$/g, '');
  return name || 'operator';
}
