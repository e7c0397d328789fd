import { dirname } from 'node:path';
import type { TestProject } from 'vitest/node';
import type { AdminAccess } from '../../packages/testing/src/control-plane/admin.ts';
import { LocalControlPlane } from '../../packages/testing/src/control-plane/local-control-plane.ts';
import { ProgramUnavailableError } from '../../packages/testing/src/control-plane/programs.ts';

declare module 'vitest' {
  interface ProvidedContext {
    controlPlane?: AdminAccess;
    /** A folder that the test files of one run share. */
    runFolder: string;
  }
}

const CONTROLLERS = [
  'garbage-collector-controller',
  'deployment-controller',
  'replicaset-controller',
  'endpointslice-controller',
];

const NO_TEST = /(?!)/;

/** Starts the control plane that the `*.real.test.ts` files share. Runs only when one of them is selected. */
export default async function setup(project: TestProject): Promise<() => Promise<void> | void> {
  try {
    const plane = await LocalControlPlane.start({ controllers: CONTROLLERS });
    const { kubeconfig, url, ca, token, programs } = plane;
    project.provide('controlPlane', { kubeconfig, url, ca, token, programs });
    project.provide('runFolder', dirname(kubeconfig));
    return () => plane.stop();
  } catch (error) {
    if (!(error instanceof ProgramUnavailableError) || process.env.CI) throw error;
    project.config.testNamePattern = NO_TEST;
    const rule = '!'.repeat(100);
    const warn = (): void =>
      console.warn(`\n${rule}\nSKIPPED: every test on a real control plane.\n${error.message}\n${rule}\n`);
    warn();
    return warn;
  }
}
