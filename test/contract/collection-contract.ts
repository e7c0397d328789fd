import type { KubeObject } from '@kubeactor/core';
import { ConfigMap } from '@kubeactor/core/kinds';
import { beforeEach, describe, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { outcomeOf, Session } from './session.ts';
import type { Subject } from './subjects.ts';

export function collectionContract(subject: Subject): void {
  let s: Session;
  beforeEach(async () => {
    s = await Session.open(subject);
  });
  const make = (name: string, metadata: object = {}) =>
    s.write('create', ConfigMap, name, { metadata, data: { x: '1' } });
  const becomes = (read: () => unknown, expected: unknown) =>
    eventually(async () => {
      expect(await read()).toEqual(expected);
    });

  describe('a list', () => {
    it('pages through the state at its first page, in order of name', async () => {
      for (const name of ['c', 'a', 'b']) await make(name);
      const first = await s.list(ConfigMap, { limit: 2 });
      await s.delete(ConfigMap, 'c');
      await make('d');
      const second = await s.list(ConfigMap, { limit: 2, continue: first.continue });
      expect([first.names, second.names]).toEqual([['a', 'b'], ['c']]);
      expect([second.resourceVersion, second.continue]).toEqual([first.resourceVersion, undefined]);
    });

    it('selects by label and by field, and refuses what it cannot select by', async () => {
      await make('a', { labels: { tier: 'web' } });
      await make('b');
      expect((await s.list(ConfigMap, { labelSelector: 'tier in (web,db)' })).names).toEqual(['a']);
      expect((await s.list(ConfigMap, { fieldSelector: 'metadata.name!=a' })).names).toEqual(['b']);
      expect(await outcomeOf(s.list(ConfigMap, { fieldSelector: 'data.x=1' }))).toBe('400 BadRequest');
      expect(await outcomeOf(s.list(ConfigMap, { labelSelector: 'a b' }))).toBe('400 BadRequest');
    });

    it('can give metadata alone', async () => {
      const { apiVersion, kind, metadata } = await make('a');
      expect((await s.list(ConfigMap, { metadataOnly: true })).objects).toEqual([
        { apiVersion, kind, metadata },
      ]);
    });
  });

  describe('a watch', () => {
    it('replays what came after its version and goes on, with nothing for a write that changes nothing', async () => {
      const { resourceVersion } = (await make('a')).metadata;
      await make('b');
      const events = s.watch(ConfigMap, { resourceVersion });
      await s.write('patch', ConfigMap, 'a', { data: { x: '1' } });
      await s.write('patch', ConfigMap, 'b', { data: { x: '2' } });
      await s.delete(ConfigMap, 'a');
      await becomes(() => events, ['OPENED', 'ADDED b', 'MODIFIED b', 'DELETED a']);
    });

    it('sees an object enter its selector as added, and leave it as deleted', async () => {
      const { resourceVersion } = (await make('a')).metadata;
      const events = s.watch(ConfigMap, { resourceVersion, labelSelector: 'on' });
      for (const on of ['yes', null])
        await s.write('patch', ConfigMap, 'a', { metadata: { labels: { on } } });
      await becomes(() => events, ['OPENED', 'ADDED a', 'DELETED a']);
    });

    it('says nothing from a version in the future, and ends when its time is up', async () => {
      const events = s.watch(ConfigMap, { resourceVersion: '999999999', timeoutSeconds: 1 });
      await make('a');
      await becomes(() => events, ['OPENED', 'ENDED']);
    });
  });

  describe('the garbage collector', () => {
    const ownedBy = (...owners: KubeObject[]): object => ({
      ownerReferences: owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({
        apiVersion,
        kind,
        name,
        uid,
        blockOwnerDeletion: true,
      })),
    });
    const names = async (): Promise<string[]> => (await s.list(ConfigMap)).names;

    it('deletes what has no owner left, all the way down', async () => {
      const [a, b] = [await make('a'), await make('b')];
      await make('grandchild', ownedBy(await make('child', ownedBy(a))));
      await make('shared', ownedBy(a, b));
      await s.delete(ConfigMap, 'a');
      await make('late', ownedBy(a));
      await becomes(names, ['b', 'shared']);
      await becomes(async () => (await s.get(ConfigMap, 'shared')).metadata.ownerReferences?.length, 1);
    });

    it('keeps an owner that is deleted in the foreground until its dependents are gone', async () => {
      await make('child', { ...ownedBy(await make('a')), finalizers: ['example.com/hold'] });
      await s.delete(ConfigMap, 'a', { propagationPolicy: 'Foreground' });
      await becomes(async () => 'deletionTimestamp' in (await s.get(ConfigMap, 'child')).metadata, true);
      expect(await names()).toEqual(['a', 'child']);
      await s.write('patch', ConfigMap, 'child', { metadata: { finalizers: null } });
      await becomes(names, []);
    });

    it('sets dependents free when asked to orphan them', async () => {
      await make('child', ownedBy(await make('a')));
      await s.delete(ConfigMap, 'a', { propagationPolicy: 'Orphan' });
      await becomes(names, ['child']);
      expect((await s.get(ConfigMap, 'child')).metadata.ownerReferences).toBeUndefined();
    });
  });
}
