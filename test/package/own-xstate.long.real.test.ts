import { expect, it } from 'vitest';
import { INSTALL_TIMEOUT_MS, tarball } from '../support/package.ts';
import { UserProject } from './user-project.ts';

it.for(['5.19', '5.28'])(
  "a statechart reconciler compiles and runs on the user's own XState %s",
  { timeout: INSTALL_TIMEOUT_MS },
  async (version) => {
    const project = new UserProject();
    await project.install(await tarball(), `xstate@${version}`);

    expect(project.readJson<{ version: string }>('node_modules/xstate/package.json').version).toContain(
      version,
    );
    expect(JSON.parse(await project.node('statechart.js'))).toMatchObject({
      steps: ['reading', 'calling', 'pausing', 'later'],
      nextWakeAt: '2025-01-01T00:00:02.010Z',
    });
  },
);
