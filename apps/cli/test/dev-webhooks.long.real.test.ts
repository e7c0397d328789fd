import { expect, it, type TestContext } from 'vitest';
import { api, controlPlane, kubectl, uniqueName } from '../../../test/support/control-plane.ts';
import { ROOT } from '../../../test/support/process.ts';
import { CommandFolder } from './command.ts';

const timer = (group: string, name: string, at: string): string =>
  `{ apiVersion: ${group}/v1, kind: Timer, metadata: { name: ${name} }, spec: { at: '${at}' } }`;

function folderFor(test: TestContext, group: string): CommandFolder {
  return new CommandFolder(test, {
    'note.js': `export const note = 'first';`,
    'main.ts': `import { defineAdmission, defineController } from 'kubeactor';
      import { timerIn } from '${ROOT}test/webhooks/timer.ts';
      import { note } from './note.js';
      const Timer = timerIn('${group}');
      export default [
        defineAdmission(Timer, { mutate: ({ spec }) => void (spec.note = note) }),
        defineController(Timer, { reconcile: ({ spec }, ctx) => ctx.log.info(['saw', spec.hour, spec.note].join(' ')) }),
      ];`,
    'samples/a.yaml': timer(group, 'a', '7:0'),
  });
}

it.concurrent.for([['in memory'], ['under --real', '--real']])(
  'dev admits and converts %s, with the code of the latest reload',
  async ([, ...flags], test) => {
    const folder = folderFor(test, 'example.com');
    const dev = folder.start('dev', 'main.ts', '-f', 'samples', ...flags);
    await dev.waitForOutput('Running');
    await dev.waitForOutput(/saw 7 \S+/);
    expect(dev.output()).toContain('saw 7 first');

    folder.write('samples/b.yaml', timer('example.com', 'b', '13:13'));
    await dev.waitForOutput(/b\.yaml.*spec\.minute: is unlucky/);

    folder.write('note.js', `export const note = 'second';`);
    await dev.waitForOutput('saw 7 second');
    expect(dev.output()).not.toMatch(/would refuse|not served|failed calling/);
    expect(await dev.kill('SIGINT')).toBe(0);
  },
);

it.concurrent(
  'dev says that it registers no webhook under --kubeconfig, and installs the hub alone',
  async (test) => {
    const group = `${uniqueName()}.example.com`;
    const dev = folderFor(test, group).start('dev', 'main.ts', '--kubeconfig', controlPlane.kubeconfig);
    await dev.waitForOutput('Running');

    expect(dev.output()).toContain('no admission webhook is registered, so these check nothing: timer');
    expect(dev.output()).toContain('no conversion webhook is registered for Timer, so only v2 is installed');
    expect(
      await api('GET', `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/timers.${group}`),
    ).toMatchObject({
      spec: { versions: [{ name: 'v2' }], conversion: { strategy: 'None' } },
    });
    expect(await kubectl(['get', 'mutatingwebhookconfigurations', '--output=json'])).not.toContain(group);
    expect(await dev.kill('SIGINT')).toBe(0);
  },
);
