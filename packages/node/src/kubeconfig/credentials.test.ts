import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect as dial } from 'node:net';
import { pipeline } from 'node:stream';
import { KubeConfig } from '@kubernetes/client-node';
import { generate } from 'selfsigned';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { eventually } from '../../../../test/support/eventually.ts';
import {
  answerPod,
  connect,
  CREATE_POD,
  fakeServer,
  GET_POD,
  openCluster,
  type Script,
} from '../fixtures/fake-server.ts';
import { kubeconfigOf, scratch } from '../fixtures/scratch.ts';

async function certificate(name: string): Promise<{ cert: string; key: string }> {
  const altNames = [
    name === '127.0.0.1' ? { type: 7 as const, ip: name } : { type: 2 as const, value: name },
  ];
  const made = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames }],
  });
  return { cert: made.cert, key: made.private };
}

const loopback = await certificate('127.0.0.1');
const alice = await certificate('alice');
const bob = await certificate('bob');
const base64 = (text: string): string => Buffer.from(text).toString('base64');
const trusting = (server: string, { cert } = loopback): object => ({
  server,
  'certificate-authority-data': base64(cert),
});
const ASKING_FOR_CERTIFICATES = { ...loopback, requestCert: true, ca: [alice.cert, bob.cert] };

const accepting =
  (token: () => string): Script =>
  (response, attempt, request) =>
    request.headers.authorization === `Bearer ${token()}`
      ? answerPod(response, attempt, request)
      : response.writeHead(401).end();

describe('tokens', () => {
  it('reads a rotated token file as soon as the old token is refused', async () => {
    const files = scratch();
    let token = 'old';
    const server = await fakeServer(accepting(() => token));
    const cluster = connect({ server: server.url }, { tokenFile: files.write('token', 'old\n') });
    await cluster.request(CREATE_POD);
    files.write('token', (token = 'new'));
    await cluster.request(CREATE_POD);
    expect(server.received.map(({ headers }) => headers.authorization)).toEqual([
      'Bearer old',
      'Bearer old',
      'Bearer new',
    ]);
  });

  it('does not resend a refused token, and says what to do', async () => {
    const server = await fakeServer(accepting(() => 'right'));
    await expect(connect({ server: server.url }, { token: 'wrong' }).request(GET_POD)).rejects.toThrow(
      /401 Unauthorized.*log in again/,
    );
    expect(server.received).toHaveLength(1);
  });

  it("never sends another server's token after the kubeconfig is rewritten", async () => {
    const files = scratch();
    const server = await fakeServer(accepting(() => 'none'));
    const write = (url: string, token: string): string =>
      files.write('config', stringify(kubeconfigOf({ server: url }, { token })));
    const cluster = openCluster({ kubeconfig: write(server.url, 'ours') });
    expect(cluster.target.origin).toBe(server.url);
    write('https://other.invalid', 'theirs');
    await expect(cluster.request(GET_POD)).rejects.toThrow('it names another server now');
    expect(server.received).toEqual([]);
  });

  it("impersonates as kubectl does, under the server's path", async () => {
    const server = await fakeServer();
    await connect({ server: `${server.url}/k8s/` }, { as: 'jo', 'as-groups': ['a', 'b'] }).request(GET_POD);
    expect(server.received).toMatchObject([
      {
        url: '/k8s/api/v1/namespaces/ns/pods/a',
        headers: { 'impersonate-user': 'jo', 'impersonate-group': 'a, b' },
      },
    ]);
  });
});

describe('exec plugins', () => {
  const exec = (script: string): object => ({
    exec: { apiVersion: 'client.authentication.k8s.io/v1', command: process.execPath, args: ['-e', script] },
  });

  it('runs one for ten first requests, and again when its token is refused', async () => {
    const runs = scratch().write('runs', '');
    const plugin = exec(`
      const { apiVersion } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
      fs.appendFileSync(${JSON.stringify(runs)}, 'x');
      const token = fs.readFileSync(${JSON.stringify(runs)}, 'utf8');
      console.log(JSON.stringify({ apiVersion, status: { token, expirationTimestamp: '2999-01-01T00:00:00Z' } }));`);
    let token = 'x';
    const cluster = connect(
      trusting(
        (
          await fakeServer(
            accepting(() => token),
            loopback,
          )
        ).url,
      ),
      plugin,
    );
    for (token of ['x', 'xx']) {
      await Promise.all(Array.from({ length: 10 }, () => cluster.request(GET_POD)));
      expect(readFileSync(runs, 'utf8')).toBe(token);
    }
  });

  it.each([
    [
      /failed \(session expired\)\. Run it by hand/,
      exec('console.error("session expired"); process.exit(1)'),
    ],
    [/printed no ExecCredential\. Run it by hand, or log in again\.$/, exec('console.log("secret")')],
    [
      /no-such-plugin was not found\. Get it from IT\./,
      { exec: { command: './no-such-plugin', installHint: 'Get it from IT.' } },
    ],
  ])('explains one that %s', async (message, user) => {
    await expect(connect({ server: (await fakeServer()).url }, user).request(GET_POD)).rejects.toThrow(
      message,
    );
  });

  it("holds a slow one to the request's deadline", async () => {
    const cluster = connect({ server: (await fakeServer()).url }, exec('setTimeout(() => {}, 1000)'), {
      requestTimeoutMs: 50,
    });
    await expect(cluster.request(GET_POD)).rejects.toThrow(
      'the credential plugin gave no answer within 50 ms',
    );
  });
});

describe('TLS', () => {
  it('presents a client certificate, and its successor without a restart', async () => {
    const files = scratch();
    const install = ({ cert, key }: typeof alice): object => ({
      'client-certificate': files.write('crt', cert),
      'client-key': files.write('key', key),
    });
    const server = await fakeServer(answerPod, ASKING_FOR_CERTIFICATES);
    const cluster = connect(trusting(server.url), install(alice), { credentialsMaxAgeMs: 20 });
    await cluster.request(GET_POD);
    expect(server.received[0]?.client).toBe('alice');
    install(bob);
    await eventually(async () => {
      await cluster.request(GET_POD);
      expect(server.received.at(-1)?.client).toBe('bob');
    });
  });

  it('names the cause and the cure of each fault', async () => {
    const { url } = await fakeServer(answerPod, alice);
    const plain = (await fakeServer()).url.replace('http', 'https');
    const get = (cluster: object, user?: object): Promise<unknown> => connect(cluster, user).request(GET_POD);
    await expect(get(trusting(url))).rejects.toThrow(/untrusted certificate.*certificate-authority/);
    await expect(get(trusting(url, alice))).rejects.toThrow(/for another name.*tls-server-name/);
    await expect(get(trusting(plain))).rejects.toThrow(/does not speak TLS.*scheme and port/);
    await expect(get({ server: url, 'certificate-authority': 'gone.crt' })).rejects.toThrow(
      /kubeconfig .*gone\.crt cannot be read/,
    );
    await expect(get({ server: url, 'certificate-authority-data': alice.cert })).rejects.toThrow(
      'not a PEM certificate',
    );
    const mismatched = { 'client-certificate-data': base64(alice.cert), 'client-key-data': base64(bob.key) };
    await expect(get(trusting(url), mismatched)).rejects.toThrow('not a PEM pair');

    await get({ ...trusting(url, alice), 'tls-server-name': 'alice' });
    await get({ server: url, 'insecure-skip-tls-verify': true });
  });

  it('goes through proxy-url', async () => {
    const server = await fakeServer(answerPod, loopback);
    const { host, port } = new URL(server.url);
    const tunnels: unknown[] = [];
    const proxy = createServer().on('connect', (request, socket) => {
      tunnels.push([request.url, request.headers['proxy-authorization']]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, dial(Number(port), '127.0.0.1'), socket, () => undefined);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const proxyUrl = `http://jo:pw@127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    await connect(
      { ...trusting(server.url), 'proxy-url': proxyUrl },
      { as: 'jo', 'as-groups': ['a', 'b'] },
    ).request(GET_POD);
    expect(tunnels).toEqual([[host, `Basic ${base64('jo:pw')}`]]);
    expect(server.received[0]?.headers['impersonate-group']).toBe('a, b');
  });
});

it("takes its server and credentials from a user's own KubeConfig", async () => {
  const server = await fakeServer(
    accepting(() => 'mine'),
    ASKING_FOR_CERTIFICATES,
  );
  const kubeconfig = new KubeConfig();
  const user = {
    token: 'mine',
    'client-certificate-data': base64(bob.cert),
    'client-key-data': base64(bob.key),
  };
  kubeconfig.loadFromString(stringify(kubeconfigOf(trusting(server.url), user)));
  await openCluster({ kubeconfig }).request(GET_POD);
  expect(server.received).toMatchObject([{ client: 'bob' }]);
});
