import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { kubeconfigOf, scratch } from '../fixtures/scratch.ts';
import { findTarget } from './find-target.ts';
import type { Target } from './target.ts';

const PROXY = 'http://proxy.invalid:3128/';

/** Nothing is sent: this only decides the route. */
function targetFor(cluster: object, env: NodeJS.ProcessEnv, useEnvProxy = true): Target {
  const files = scratch();
  const kubeconfig = files.write('config', stringify(kubeconfigOf(cluster)));
  return findTarget(
    { kubeconfig, useEnvProxy },
    { env, home: () => files.dir, serviceAccountDir: files.dir },
  );
}

it.each([
  ['https://a.invalid', { HTTPS_PROXY: PROXY, https_proxy: 'other.invalid' }, PROXY],
  ['https://a.invalid', { HTTPS_PROXY: '', https_proxy: PROXY }, PROXY],
  ['https://a.invalid', { HTTPS_PROXY: 'proxy.invalid:3128' }, PROXY],
  ['https://a.invalid', { HTTPS_PROXY: 'socks5h://proxy.invalid:1' }, 'socks5://proxy.invalid:1'],
  ['https://a.invalid', { HTTP_PROXY: PROXY }, undefined],
  ['http://a.invalid', { HTTP_PROXY: PROXY }, PROXY],
  ['http://a.invalid', { HTTPS_PROXY: PROXY }, undefined],
  ['https://a.invalid', { HTTPS_PROXY: PROXY, no_proxy: 'a.invalid' }, undefined],
  ['https://localhost', { HTTPS_PROXY: PROXY }, undefined],
  ['https://localhost', { HTTPS_PROXY: '127.0.0.1:1' }, 'http://127.0.0.1:1/'],
])('reaches %s under %j through %s', (server, env, proxyUrl) => {
  expect(targetFor({ server }, env).proxyUrl).toBe(proxyUrl);
});

it.each([
  ['*', 'a.invalid', true],
  ['b.invalid, A.invalid', 'a.invalid', true],
  ['a.invalid', 'api.a.invalid', true],
  ['a.invalid', 'aa.invalid', false],
  ['.a.invalid', 'api.a.invalid', true],
  ['*.a.invalid', 'api.a.invalid', true],
  ['.a.invalid', 'a.invalid', false],
  ['a.invalid:443', 'a.invalid', true],
  ['a.invalid:443', 'a.invalid:6443', false],
  ['192.0.2.1', '192.0.2.1:6443', true],
  ['192.0.2.1:6443', '192.0.2.1:6443', true],
  ['2.1', '192.0.2.1', false],
  ['192.0.2.0/25', '192.0.2.1', true],
  ['192.0.2.0/25', '192.0.2.129', false],
  ['2001:db8::/32', '[2001:db8::1]', true],
  ['2001:db8:0::1', '[2001:db8::1]', true],
  ['[2001:db8::1]:6443', '[2001:db8::1]:6443', true],
  ['192.0.2.0/24', '[2001:db8::1]', false],
  [',192.0.2.0/99,192.0.2.0/,:443', '192.0.2.1', false],
])('takes NO_PROXY=%s to cover %s: %s', (NO_PROXY, host, isDirect) => {
  const { proxyUrl } = targetFor({ server: host }, { HTTPS_PROXY: PROXY, NO_PROXY });
  expect(proxyUrl).toBe(isDirect ? undefined : PROXY);
});

it('reads the environment only when asked to, and never in place of proxy-url', () => {
  const env = { HTTPS_PROXY: 'ftp://unusable.invalid' };
  expect(targetFor({ server: 'a.invalid' }, env, false).proxyUrl).toBeUndefined();
  expect(targetFor({ server: 'a.invalid', 'proxy-url': PROXY }, { ...env, NO_PROXY: '*' }).proxyUrl).toBe(
    PROXY,
  );
});

it('names a variable that is no URL, and not its password', () => {
  const find = (): Target => targetFor({ server: 'a.invalid' }, { HTTPS_PROXY: 'ftp://jo:secret@b.invalid' });
  expect(find).toThrow('HTTPS_PROXY is not a usable URL');
  expect(find).not.toThrow('secret');
});

it('holds the token back from a loopback http:// server behind a proxy that is elsewhere', () => {
  expect(targetFor({ server: 'http://localhost', 'proxy-url': PROXY }, {}).isCleartext).toBe(true);
  expect(targetFor({ server: 'http://localhost' }, {}).isCleartext).toBe(false);
});
