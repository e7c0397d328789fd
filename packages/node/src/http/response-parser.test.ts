import { request } from 'node:http';
import { Duplex } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { MAX_HEAD_BYTES, ResponseParser } from './response-parser.ts';

const SEEDED = { seed: 1, numRuns: Number(process.env.PARSER_RUNS ?? 1_500) };

/** What was read of an answer whose connection then closed. `undefined` if it was refused, or cut short. */
type Reading = { code: number; warning: string | undefined; body: string } | undefined;

function ours(bytes: Buffer, cuts: readonly number[] = []): Reading {
  let head = { code: 0, warning: undefined as string | undefined };
  const parts: Buffer[] = [];
  const parser = new ResponseParser({
    onHead: (code, headers) => (head = { code, warning: headers.get('warning') }),
    onBody: (part) => parts.push(part),
  });
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  try {
    ends.some((end, at) => parser.write(bytes.subarray(ends[at - 1] ?? 0, end)));
  } catch {
    return undefined;
  }
  const isWhole = parser.state === 'done' || parser.state === 'untilClose';
  return isWhole ? { ...head, body: Buffer.concat(parts).toString('latin1') } : undefined;
}

function nodes(bytes: Buffer): Promise<Reading> {
  const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
  return new Promise((resolve) => {
    let hasAnswer = false;
    const refused = () => hasAnswer || resolve(undefined);
    request({ createConnection: () => socket, maxHeaderSize: MAX_HEAD_BYTES })
      .on('error', refused)
      .on('close', refused)
      .on('response', (response) => {
        hasAnswer = true;
        const parts: Buffer[] = [];
        response.on('data', (part: Buffer) => parts.push(part)).on('error', () => undefined);
        response.on('close', () => {
          const head = { code: response.statusCode ?? 0, warning: response.headers.warning };
          resolve(response.complete ? { ...head, body: Buffer.concat(parts).toString('latin1') } : undefined);
        });
      })
      // A byte at a time, so that Node hands over a whole answer before it stumbles on what follows it.
      .on('socket', () => {
        for (const byte of bytes) socket.push(Buffer.of(byte));
        socket.push(null);
      })
      .end();
  });
}

const content = fc.oneof(
  fc.string({ unit: fc.constantFrom('a', '0', '\r\n', '\n', 'HTTP/1.1 200 OK', '\xe9') }),
  fc.string().map((text) => gzipSync(text).toString('latin1')),
);
const field = fc
  .tuple(
    fc.constantFrom('Warning', 'warning', 'Content-Encoding', 'X-Other'),
    fc.constantFrom('', ' ', '\t '),
    fc.constantFrom('gzip', '299 - "a: b"', '\xc3\xa0'),
    fc.constantFrom('', ' '),
  )
  .map(([name, before, value, after]) => `${name}:${before}${value}${after}\r\n`);
const framedBody = fc.oneof(
  content.map((body) => `Content-Length: ${body.length}\r\n\r\n${body}`),
  content.map((body) => `Connection: close\r\n\r\n${body}`),
  fc
    .tuple(fc.array(content.filter(Boolean), { maxLength: 3 }), fc.constantFrom('', 'X-Trailer: 1\r\n'))
    .map(
      ([chunks, trailer]) =>
        `Transfer-Encoding: chunked\r\n\r\n${chunks.map((chunk) => `${chunk.length.toString(16)}\r\n${chunk}\r\n`).join('')}0\r\n${trailer}\r\n`,
    ),
);
const answer = fc
  .tuple(
    fc.constantFrom('', 'HTTP/1.1 100 Continue\r\n\r\n', 'HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\n'),
    fc.constantFrom('1.1 200 OK', '1.1 201 ', '1.1 409', '1.0 503 Service Unavailable'),
    fc.array(field, { maxLength: 3 }),
    framedBody,
  )
  .map(([interim, status, fields, body]) => `${interim}HTTP/${status}\r\n${fields.join('')}${body}`);
const cuts = fc.array(fc.nat(), { maxLength: 8 });
const bytesOf = (text: string) => Buffer.from(text, 'latin1');

it('reads a well-formed answer as Node does, however it is split', async () => {
  await fc.assert(
    fc.asyncProperty(answer.map(bytesOf), cuts, async (bytes, where) => {
      const expected = await nodes(bytes);
      expect(expected).toBeDefined();
      expect(ours(bytes, where)).toEqual(expected);
    }),
    SEEDED,
  );
});

it('reads a damaged answer as Node does, or refuses it', async () => {
  const pieces = [
    '',
    '\r',
    '\n',
    '\r\n',
    ' ',
    '\0',
    ':',
    ';',
    '-',
    '+',
    '0',
    'f',
    '4',
    'Content-Length: 1\r\n',
    'Transfer-Encoding: chunked\r\n',
  ];
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom(...pieces)), {
    minLength: 1,
    maxLength: 3,
  });
  const outcomes = { read: 0, refused: 0 };
  await fc.assert(
    fc.asyncProperty(answer, damage, cuts, async (text, edits, where) => {
      const bytes = bytesOf(
        edits.reduce(
          (each, [at, length, piece]) =>
            each.slice(0, at % each.length) + piece + each.slice((at % each.length) + length),
          text,
        ),
      );
      const reading = ours(bytes, where);
      expect(reading).toEqual(ours(bytes));
      outcomes[reading ? 'read' : 'refused']++;
      if (reading) expect(reading).toEqual(await nodes(bytes));
    }),
    SEEDED,
  );
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(SEEDED.numRuns / 10);
});

it.for([
  ['a head', `HTTP/1.1 200 OK\r\nX: ${'a'.repeat(MAX_HEAD_BYTES)}`],
  [
    "a chunk's size",
    `HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n${'0'.repeat(MAX_HEAD_BYTES + 1)}`,
  ],
  [
    'trailers',
    `HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n${'X-Trailer: 1\r\n'.repeat(MAX_HEAD_BYTES / 10)}`,
  ],
  ['another protocol', 'SSH-2.0-OpenSSH\r\n'],
] as const)('refuses %s that has no end, without waiting for more', ([, text]) => {
  expect(() => new ResponseParser({ onHead() {}, onBody() {} }).write(bytesOf(text))).toThrow('its answer');
});
