import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineController, defineResource, silentLogger } from '@kubeactor/core';
import { expect, it, onTestFinished } from 'vitest';
import { operatorOf } from '../module/operator.ts';
import { Applier } from './applier.ts';
import { memoryStage } from './stage.ts';

it('keeps an object whose manifest moves to another version of its kind', async () => {
  const [folder, stage] = [mkdtempSync(join(tmpdir(), 'kubeactor-test-')), await memoryStage(silentLogger)];
  onTestFinished(async () => {
    rmSync(folder, { recursive: true });
    await stage.close();
  });
  const applier = new Applier(stage, silentLogger);

  for (const version of ['v1beta1', 'v1']) {
    const type = defineResource({ group: 'example.com', version, kind: 'Note' });
    await applier.installCrds(operatorOf({ default: [defineController(type, { reconcile() {} })] }));
    writeFileSync(
      join(folder, 'a.yaml'),
      `apiVersion: example.com/${version}\nkind: Note\nmetadata: {name: a}`,
    );

    expect(await applier.applyFiles([folder], () => undefined)).toEqual([]);
    const { object } = await stage.cluster.request({ verb: 'get', type, namespace: 'default', name: 'a' });
    expect(object?.apiVersion).toBe(`example.com/${version}`);
  }
});
