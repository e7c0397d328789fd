import { defineResource, toCrd } from 'kubeactor';
import type { Schema } from '@kubeactor/core';
import { api, installCrd, uniqueName } from '../support/control-plane.ts';

export interface Installed {
  /** The spec as the server would store it. It rejects with the server's refusal. */
  store(spec: unknown): Promise<unknown>;
  remove(): Promise<unknown>;
}

/** Installs a kind of its own with this spec on the real server. */
export async function installSpec(spec: Schema): Promise<Installed> {
  const group = `${uniqueName()}.example.com`;
  const crd = toCrd(defineResource({ group, version: 'v1', kind: 'Sample', scope: 'Cluster', spec }));
  await installCrd(crd);
  return {
    async store(value) {
      const object = { apiVersion: `${group}/v1`, kind: 'Sample', metadata: { name: 'a' }, spec: value };
      return (await api<{ spec: unknown }>('POST', `/apis/${group}/v1/samples?dryRun=All`, object)).spec;
    },
    remove: () =>
      api('DELETE', `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`),
  };
}

export async function admits(schema: Schema, value: unknown): Promise<boolean> {
  return (await schema['~standard'].validate(structuredClone(value))).issues === undefined;
}
