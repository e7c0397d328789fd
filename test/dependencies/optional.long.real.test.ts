import { defineController, defineResource, optional, toCrd } from 'kubeactor';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { api, freePort, installCrd } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';
import { accountIn, openNamespace, operatorOn } from './operator.ts';

it('an optional kind is watched while its CRD is there, with no permission on CRDs', async (test) => {
  const { namespace, user } = await openNamespace(test);
  const group = `${namespace}.test`;
  const Monitor = defineResource({
    group,
    version: 'v1',
    kind: 'Monitor',
    spec: z.object({ text: z.string() }),
  });
  const { token, grant } = await accountIn(namespace);
  await grant(namespace, [{ apiGroups: ['engine.test', group], resources: ['*'], verbs: ['*'] }]);
  await user.create(Gadget, 'g', { spec: {} });
  const controller = defineController(Gadget, {
    owns: [optional(Monitor)],
    async reconcile(_, ctx) {
      if (await ctx.serves(Monitor)) await ctx.apply(Monitor, { spec: { text: 'ours' } });
      ctx.setStatus({ text: `${await ctx.serves(Monitor)} ${(await ctx.owned(Monitor)).length}` });
    },
  });
  const address = `127.0.0.1:${await freePort()}`;
  const { manager } = await operatorOn(test, {
    token,
    controllers: [controller],
    namespaces: [namespace],
    healthProbeBindAddress: address,
  });
  await manager.start();
  const becomes = async (text: string) => {
    await eventually(async () => expect((await user.get(Gadget, 'g'))?.status?.text).toBe(text));
    await eventually(async () => expect((await fetch(`http://${address}/readyz`)).status).toBe(200));
  };
  await becomes('false 0');

  await installCrd(toCrd(Monitor));
  await becomes('true 1');
  await user.patch(Monitor, 'g', { spec: { text: 'drift' } });
  await eventually(async () => expect((await user.get(Monitor, 'g'))?.spec.text).toBe('ours'));

  await api('DELETE', `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/monitors.${group}`);
  await becomes('false 0');
  await installCrd(toCrd(Monitor));
  await becomes('true 1');
});
