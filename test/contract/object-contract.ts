import { ConfigMap, Deployment, Lease, Secret } from '@kubeactor/core/kinds';
import { beforeEach, describe, expect, it } from 'vitest';
import { outcomeOf, Session } from './session.ts';
import { Widget, type Subject } from './subjects.ts';

const OTHER_UID = '11111111-1111-4111-8111-111111111111';
const STATUS = { subresource: 'status' } as const;

export function objectContract(subject: Subject): void {
  let s: Session;
  beforeEach(async () => {
    s = await Session.open(subject);
  });

  describe('an object', () => {
    it('is created once, and gets a new UID when created again', async () => {
      const first = await s.write('create', ConfigMap, 'a');
      expect(await s.get(ConfigMap, 'a')).toEqual(first);
      expect(await outcomeOf(s.write('create', ConfigMap, 'a'))).toBe('409 AlreadyExists');
      await s.delete(ConfigMap, 'a');
      expect(await outcomeOf(s.get(ConfigMap, 'a'))).toBe('404 NotFound');
      expect((await s.write('create', ConfigMap, 'a')).metadata.uid).not.toBe(first.metadata.uid);
    });

    it('can have its name generated', async () => {
      const made = await s.write('create', ConfigMap, undefined, { metadata: { generateName: 'job-' } });
      expect(made.metadata.name).toMatch(/^job-[a-z0-9]{5}$/);
    });

    it('belongs to the caller, going in and coming out', async () => {
      const data = JSON.parse('{"__proto__":"kept","constructor":"too"}') as Record<string, string>;
      const made = await s.write('apply', ConfigMap, 'a', { data });
      Object.assign(made.data as object, { later: 'edit' });
      expect(JSON.stringify((await s.get(ConfigMap, 'a')).data)).toBe(JSON.stringify(data));
    });

    it.each(['update', 'patch', 'apply'] as const)(
      'cannot be written by %s from a stale version',
      async (verb) => {
        const { resourceVersion } = (await s.write('create', ConfigMap, 'a')).metadata;
        await s.write('patch', ConfigMap, 'a', { data: { x: '1' } });
        expect(await outcomeOf(s.write(verb, ConfigMap, 'a', { metadata: { resourceVersion } }))).toBe(
          '409 Conflict',
        );
      },
    );

    it.each(['update', 'patch', 'apply'] as const)(
      'keeps its version when %s changes nothing',
      async (verb) => {
        const made = await s.write('apply', ConfigMap, 'a', { data: { x: '1' } });
        expect(await s.write(verb, ConfigMap, 'a', { data: { x: '1' } })).toEqual(made);
      },
    );

    it("is safe from writes that carry another object's UID", async () => {
      const metadata = { uid: OTHER_UID };
      expect(await outcomeOf(s.write('apply', Widget, 'a', { metadata }))).toBe('409 Conflict');
      await s.write('create', Widget, 'a');
      expect(await outcomeOf(s.write('update', Widget, 'a', { metadata }))).toBe('409 Conflict');
      expect(await outcomeOf(s.write('patch', Widget, 'a', { metadata }))).toBe('422 Invalid');
      expect(await outcomeOf(s.write('apply', Widget, 'a', { metadata }))).toBe('422 Invalid');
      expect(await outcomeOf(s.delete(Widget, 'a', { preconditions: metadata }))).toBe('409 Conflict');
    });

    it('counts a generation for each change of spec, and keeps spec and status apart', async () => {
      await s.write('create', Widget, 'a', { status: { seen: 1 } });
      await s.write('patch', Widget, 'a', { metadata: { labels: { x: 'y' } } });
      expect(
        await s.write('patch', Widget, 'a', { spec: { size: 5 }, status: { seen: 2 } }, STATUS),
      ).toMatchObject({
        metadata: { generation: 1 },
        spec: { size: 1 },
      });
      expect(await s.write('patch', Widget, 'a', { spec: { size: 2 }, status: { seen: 3 } })).toMatchObject({
        metadata: { generation: 2 },
        status: { seen: 2 },
      });
    });

    it('answers 404 for a status subresource that its kind lacks', async () => {
      await s.write('create', ConfigMap, 'a');
      expect(await outcomeOf(s.write('patch', ConfigMap, 'a', {}, STATUS))).toBe('404 NotFound');
    });

    it('is defaulted, pruned and validated by its schema', async () => {
      expect((await s.write('create', Widget, 'a', { spec: { extra: 1, colour: null } })).spec).toEqual({
        size: 1,
      });
      await expect(s.write('patch', Widget, 'a', { spec: { size: 10 } })).rejects.toThrow(/422 .*spec\.size/);
      await expect(s.write('patch', Widget, 'a', { spec: { parts: [{}] } })).rejects.toThrow(
        /parts\[0\]\.name: Required/,
      );
    });

    it.each([
      { name: 'Upper' },
      { labels: { a: 'no spaces' } },
      { annotations: { 'a/b/c': '' } },
      { finalizers: ['no spaces'] },
      { ownerReferences: [{ name: 'b' }] },
    ])('refuses the metadata %j', async (metadata) => {
      expect(await outcomeOf(s.write('create', Widget, 'a', { metadata }))).toBe('422 Invalid');
    });

    it('outlives its deletion while it has finalizers, and can gain no more', async () => {
      await s.write('create', Widget, 'a', { metadata: { finalizers: ['example.com/one'] } });
      const marked = await s.delete(Widget, 'a');
      expect(marked?.metadata).toMatchObject({
        generation: 2,
        deletionTimestamp: expect.any(String) as string,
      });
      const finalize = (finalizers: string[]) =>
        outcomeOf(s.write('patch', Widget, 'a', { metadata: { finalizers } }));
      expect(await finalize(['example.com/two'])).toBe('422 Invalid');
      expect(await finalize([])).toBe('accepted');
      expect(await outcomeOf(s.get(Widget, 'a'))).toBe('404 NotFound');
    });

    it('is not written when the request is aborted or not admitted', async () => {
      const reason = new Error('no');
      const admit = (): never => {
        throw reason;
      };
      await expect(s.write('create', ConfigMap, 'a', {}, { admit })).rejects.toBe(reason);
      await expect(s.write('create', ConfigMap, 'a', {}, { signal: AbortSignal.abort(reason) })).rejects.toBe(
        reason,
      );
      expect((await s.list(ConfigMap)).names).toEqual([]);
    });
  });

  describe('a built-in kind', () => {
    it('Lease is updated only under its version', async () => {
      const { metadata } = await s.write('create', Lease, 'a', { spec: { holderIdentity: 'one' } });
      const spec = { holderIdentity: 'two' };
      expect(await outcomeOf(s.write('update', Lease, 'a', { spec }))).toBe('422 Invalid');
      expect((await s.write('update', Lease, 'a', { metadata, spec })).spec).toEqual(spec);
      expect(await outcomeOf(s.write('update', Lease, 'a', { metadata, spec }))).toBe('409 Conflict');
    });

    it('Secret turns stringData into data', async () => {
      const secret = await s.write('apply', Secret, 'a', { stringData: { word: 'hi' } });
      expect(secret).toMatchObject({ data: { word: 'aGk=' }, type: 'Opaque' });
      expect(secret).not.toHaveProperty('stringData');
    });

    it('ConfigMap takes only text, and no change once immutable', async () => {
      expect(await outcomeOf(s.write('create', ConfigMap, 'a', { data: { x: 1 } }))).toBe('400 BadRequest');
      await s.write('create', ConfigMap, 'a', { immutable: true });
      expect(await outcomeOf(s.write('patch', ConfigMap, 'a', { data: { x: '1' } }))).toBe('422 Invalid');
    });

    it('Deployment keeps its selector', async () => {
      const spec = (labels: object): object => ({
        paused: true,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'web' }] } },
      });
      await s.write('apply', Deployment, 'a', { spec: spec({ app: 'a' }) });
      expect(await outcomeOf(s.write('apply', Deployment, 'a', { spec: spec({ app: 'b' }) }))).toBe(
        '422 Invalid',
      );
    });
  });
}
