import { slugOf } from '@kubeactor/core';

/** Leaves room for `-system`, and for what a Deployment adds to name its Pods. */
export const MAX_NAME_LENGTH = 45;

/** A name that npm, Docker and Kubernetes all accept, made from a folder's or a package's. */
export function operatorName(text: string): string {
  return slugOf(text, MAX_NAME_LENGTH) || 'operator';
}
