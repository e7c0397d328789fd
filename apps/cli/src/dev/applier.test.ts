import { defineController, defineResource, silentLogger } from '@kubeactor/core';
import { expect, it } from 'vitest';
import { Folder } from '../../../../test/support/folder.ts';
import { operatorOf } from '../module/operator.ts';
import { Applier } from './applier.ts';
import { memoryStage } from './stage.ts';

it('keeps an object whose manifest moves to another version of its kind', async (test) => {
  const [folder, stage] = [new Folder(test), await memoryStage(silentLogger)];
  test.onTestFinished(async () => void (await stage.close()));
  const applier = new Applier(stage, silentLogger);

  for (const version of ['v1beta1', 'v1']) {
    const type = defineResource({ group: 'example.com', version, kind: 'Note' });
    await applier.installCrds(operatorOf({ default: [defineController(type, { reconcile() {} })] }));
    folder.write('a.yaml', `apiVersion: example.com/${version}\nkind: Note\nmetadata: {name: a}`);

    expect(await applier.applyFiles([folder.path], () => undefined)).toEqual([]);
    const { object } = await stage.cluster.request({ verb: 'get', type, namespace: 'default', name: 'a' });
    expect(object?.apiVersion).toBe(`example.com/${version}`);
  }
});
