/**
 * The schemas of Kubernetes' built-in types, to embed in a kind of your own.
 *
 * @module
 */
export { schemaOf } from '@kubeactor/core/schemas';
