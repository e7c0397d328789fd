import { KubeConfig } from '@kubernetes/client-node';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { accepting, connect, fakeServer, GET_POD, openCluster } from '../fixtures/fake-server.ts';
import { kubeconfigOf, scratch } from '../fixtures/scratch.ts';

const jwt = (exp: number): string =>
  [{ alg: 'none' }, { exp }, {}]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
const provider = (name: string, config: object): object => ({ 'auth-provider': { name, config } });

const EXPIRED = jwt(1_000_000_000);
const VALID = jwt(9_000_000_000);
const NOT_REFRESHED = /id-token expired at 2001-09-09T01:46:40.*does not refresh it.*kubectl/;

it.each([false, true])(
  'says that an expired id-token is not refreshed (refresh-token: %s)',
  async (canRefresh) => {
    const { url, received } = await fakeServer();
    const refresh = canRefresh && { 'client-id': 'a', 'refresh-token': 'b', 'idp-issuer-url': url };
    const user = provider('oidc', { 'id-token': EXPIRED, ...refresh });
    const kubeconfig = new KubeConfig();
    kubeconfig.loadFromString(
      stringify(kubeconfigOf({ server: url, 'insecure-skip-tls-verify': true }, user)),
    );
    for (const cluster of [connect({ server: url }, user), openCluster({ kubeconfig })]) {
      const message = await cluster.request(GET_POD).catch(String);
      expect(message).toMatch(NOT_REFRESHED);
      expect(message).not.toContain(EXPIRED);
    }
    expect(received).toEqual([]);
  },
);

it('takes up the id-token that kubectl has refreshed', async () => {
  const files = scratch();
  const { url, received } = await fakeServer(accepting(() => VALID));
  const write = (token?: string): string =>
    files.write('config', stringify(kubeconfigOf({ server: url }, provider('oidc', { 'id-token': token }))));
  const cluster = openCluster({ kubeconfig: write() });
  await expect(cluster.request(GET_POD)).rejects.toThrow('has no id-token');
  write(EXPIRED);
  await expect(cluster.request(GET_POD)).rejects.toThrow(NOT_REFRESHED);
  write(VALID);
  await cluster.request(GET_POD);
  expect(received).toHaveLength(1);
});

it("signs with client-node's other providers", async () => {
  const { url, received } = await fakeServer(accepting(() => 'right'));
  const exec = { command: 'echo', args: ['{"status":{"token":"right"}}'] };
  const command = {
    'cmd-path': 'echo',
    'cmd-args': `'{"credential":{"token":"right"}}'`,
    'token-key': '{.credential.token}',
  };
  const users = [
    provider('gcp', { 'access-token': 'right' }),
    provider('azure', { 'access-token': 'right' }),
    provider('gcp', { 'access-token': 'old', expiry: '2001-01-01T00:00:00Z', ...command }),
    provider('azure', { 'access-token': 'old', 'expires-on': '1000', ...command }),
    provider('tokenFile', { tokenFile: scratch().write('token', 'right\n') }),
    provider('exec', { exec }),
  ];
  for (const user of users) await connect({ server: url }, user).request(GET_POD);
  expect(received).toHaveLength(users.length);
});

it.for([
  [{ 'access-token': 'old', expiry: '2001-01-01T00:00:00Z' }, 'its token has expired'],
  [{ 'cmd-path': 'echo', 'cmd-args': 'a-secret' }, 'failed (its command printed no JSON)'],
  [{ 'cmd-path': 'echo', 'cmd-args': '{}' }, 'printed no token at {.access_token}'],
] as const)('says why the provider %j gives no token', async ([config, cause]) => {
  const { url } = await fakeServer();
  await expect(connect({ server: url }, provider('gcp', config)).request(GET_POD)).rejects.toThrow(cause);
});
