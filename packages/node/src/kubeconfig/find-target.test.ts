import { delimiter, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { kubeconfigOf, scratch } from '../fixtures/scratch.ts';
import { findTarget } from './find-target.ts';
import { readKubeconfig } from './kubeconfig-file.ts';

const configFor = (host: string, name?: string): string =>
  stringify(kubeconfigOf({ server: `https://${host}.invalid` }, { token: `${host}-token` }, name));

describe('where it looks', () => {
  it('goes from the option to $KUBECONFIG, the service account and the home folder', () => {
    const files = scratch();
    files.write('.kube/config', configFor('home'));
    files.write('account/token', 'token');
    files.write('account/namespace', 'operators\n');
    const pod = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
    const listed = { ...pod, KUBECONFIG: files.write('listed', configFor('listed')) };
    const find = (env: NodeJS.ProcessEnv, kubeconfig?: string): object =>
      findTarget(
        { kubeconfig },
        { env, home: () => files.dir, serviceAccountDir: join(files.dir, 'account') },
      );

    expect(find(listed, files.write('named', configFor('named')))).toMatchObject({ host: 'named.invalid' });
    expect(find(listed)).toMatchObject({ host: 'listed.invalid' });
    expect(find(pod)).toMatchObject({ host: '[::1]:6443', namespace: 'operators' });
    expect(find({})).toMatchObject({ host: 'home.invalid' });
    expect(() => find({ KUBECONFIG: join(files.dir, 'typo') })).toThrow(
      /\$KUBECONFIG names .*typo, and there is no such file/,
    );
  });

  it('lists every place when it finds nothing', () => {
    const { dir } = scratch();
    expect(() => findTarget({}, { env: {}, home: () => dir, serviceAccountDir: dir })).toThrow(
      `looked at --kubeconfig, $KUBECONFIG, the service account in ${dir}, and ${join(dir, '.kube', 'config')}. Pass`,
    );
  });

  it('merges a list, in which the first use of a name wins and a missing file is skipped', () => {
    const files = scratch();
    const paths = [
      join(files.dir, 'missing'),
      files.write('empty', ''),
      files.write('first', configFor('first')),
      files.write('second', configFor('second')),
      files.write('third', configFor('third', 'other')),
    ];
    const surroundings = {
      env: { KUBECONFIG: paths.join(delimiter) },
      home: () => files.dir,
      serviceAccountDir: files.dir,
    };
    expect(findTarget({}, surroundings).host).toBe('first.invalid');
    expect(findTarget({ context: 'other' }, surroundings).host).toBe('third.invalid');
  });
});

describe('kubeconfigs as people keep them', () => {
  const plain = configFor('a');

  it.each([
    ['CRLF', plain.replaceAll('\n', '\r\n')],
    ['a byte-order mark', `\ufeff${plain}`],
    ['UTF-16', Buffer.from(`\ufeff${plain}`, 'utf16le')],
    ['document markers', `---\n${plain}---\n`],
    [
      'JSON with tabs and a byte-order mark',
      `\ufeff${JSON.stringify(kubeconfigOf({ server: 'https://a.invalid' }, { token: 'a-token' }), null, '\t')}`,
    ],
    ['a number for a name', plain.replaceAll('main', '2024')],
    ['a broken entry that is not used', plain.replace('clusters:\n', 'clusters:\n  - name: old\n')],
  ])('reads one with %s', (_, content) => {
    expect(readKubeconfig([scratch().write('config', content)], undefined)).toMatchObject({
      cluster: { server: 'https://a.invalid' },
      user: { token: 'a-token' },
    });
  });

  it.each([
    ['https://a.invalid/', ''],
    ['https://a.invalid/k8s/clusters/c-1/', '/k8s/clusters/c-1'],
    ['a.invalid:443', ''],
  ])('reads the server %s', (server, basePath) => {
    const kubeconfig = scratch().write('config', stringify(kubeconfigOf({ server })));
    expect(findTarget({ kubeconfig })).toMatchObject({ origin: 'https://a.invalid', basePath });
  });

  it('starts each relative path at the file that holds it', () => {
    const files = scratch();
    const config = kubeconfigOf(
      { server: 'https://a.invalid', 'certificate-authority': 'ca.crt' },
      { tokenFile: '../token', exec: { command: './login' } },
    );
    const paths = [
      files.write('a/config', stringify({ ...config, users: null })),
      files.write('b/config', stringify(config)),
    ];
    expect(readKubeconfig(paths, undefined)).toMatchObject({
      cluster: { caFile: join(files.dir, 'a/ca.crt') },
      user: { tokenFile: join(files.dir, 'token'), exec: { command: join(files.dir, 'b/login') } },
    });
  });

  it.each([
    ['is not YAML or JSON', plain.replace('a-token', 'a-token: x')],
    ['has no clusters, users or contexts', 'a-token'],
    [
      'no context is chosen. Name one of these with --context or current-context: main.',
      plain.replace(/current-context.*/, ''),
    ],
    ['no context named "gone"', plain.replace('current-context: main', 'current-context: gone')],
    ['no user named "gone"', plain.replace('user: main', 'user: gone')],
    ['clusters is not a list', stringify({ ...kubeconfigOf({}), clusters: {} })],
    ['cluster "main" has no server', stringify(kubeconfigOf({}))],
    ['server is not a usable URL', stringify(kubeconfigOf({ server: 'ftp://a-token@a.invalid' }))],
    ['the token of "main" is not text', plain.replace('a-token', '[a-token]')],
  ])('names the file, and not the token, when it says: %s', (fault, content) => {
    const kubeconfig = scratch().write('config', content);
    const find = (): unknown => findTarget({ kubeconfig });
    expect(find).toThrow(`Cannot use the kubeconfig ${kubeconfig}: `);
    expect(find).toThrow(fault);
    expect(find).not.toThrow('a-token');
  });
});
