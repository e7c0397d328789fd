import fc from 'fast-check';
import { expect, it } from 'vitest';
import { chunkSizes, feed, jsonObject } from '../fixtures/chunks.ts';
import { MAX_OBJECT_BYTES, UnreadableAnswer } from './json-buffer.ts';
import { ListParser } from './list-parser.ts';

function parse(text: string | Uint8Array, sizes: number[], batchBytes = sizes[0]) {
  const items: unknown[] = [];
  const parser = new ListParser((item) => items.push(item), batchBytes);
  feed(parser, text, sizes);
  return { items, envelope: parser.end() };
}

it('finds the same items and envelope in any order of fields, spacing and chunking', () => {
  const indent = fc.constantFrom(0, 2);
  fc.assert(
    fc.property(
      fc.array(jsonObject),
      jsonObject,
      fc.boolean(),
      indent,
      chunkSizes,
      (items, metadata, isCustom, spaces, sizes) => {
        const listOf = (items: object[]): object =>
          isCustom ? { 'x"items': [{}], items, metadata } : { metadata, items, more: [[{}]] };
        const parsed = parse(JSON.stringify(listOf(items), null, spaces), sizes);
        expect(JSON.stringify(parsed)).toBe(JSON.stringify({ items, envelope: listOf([]) }));
      },
    ),
    { numRuns: 300 },
  );
});

it('never takes a list that was cut short for a whole one', () => {
  fc.assert(
    fc.property(fc.array(jsonObject), fc.nat(), chunkSizes, (items, cut, sizes) => {
      const bytes = Buffer.from(JSON.stringify({ metadata: {}, items }));
      expect(() => parse(bytes.subarray(0, cut % bytes.length), sizes)).toThrow(UnreadableAnswer);
    }),
  );
});

it('is not misled by nested objects, or by text, that begin as the items do', () => {
  const { item } = fc.letrec((tie) => ({
    item: fc.record({
      metadata: fc.constantFrom('', 'é', '},{"metadata":', '"},{', '\\'),
      parts: fc.oneof({ maxDepth: 2 }, fc.constant([]), fc.array(tie('item'), { maxLength: 3 })),
    }),
  }));
  fc.assert(
    fc.property(fc.array(item), chunkSizes, fc.nat(1_000), (items, sizes, batchBytes) => {
      const text = JSON.stringify({ items, more: items });
      expect(parse(text, sizes, batchBytes)).toEqual({ items, envelope: { items: [], more: items } });
    }),
    { numRuns: 1_000 },
  );
});

it('hands items over while the list is still coming, and holds back under 64 KiB', () => {
  const items: unknown[] = [];
  const parser = new ListParser((item) => items.push(item));
  parser.write(Buffer.from('{"items":['));
  for (let sent = 1; sent <= 500; sent++) {
    parser.write(Buffer.from(`{"a":"${'x'.repeat(1_015)}"},`));
    expect(sent - items.length).toBeLessThan(64);
  }
});

it('limits each item to 16 MiB, and not the list', () => {
  const item = (name: string, bytes: number): object => ({
    metadata: { name, uid: 'u' },
    data: 'x'.repeat(bytes),
  });
  const half = item('half', MAX_OBJECT_BYTES / 2);
  expect(parse(JSON.stringify({ items: [half, half, half] }), [65_536]).items).toHaveLength(3);
  const tooLarge = JSON.stringify({ items: [item('big', MAX_OBJECT_BYTES)] });
  expect(() => parse(tooLarge, [65_536])).toThrow('big is larger than 16 MiB');
});
