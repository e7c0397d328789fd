import { trace } from '@opentelemetry/api';
import { defineController } from 'kubeactor';
import { ConfigMap, Secret, ServiceAccount } from 'kubeactor/kinds';

const isOurs = ({ metadata }) => metadata.name === 'embedded';
let attempts = 0;

const accounts = defineController(ServiceAccount, {
  name: 'accounts',
  filter: isOurs,
  owns: [ConfigMap],
  async reconcile(_account, ctx) {
    await ctx.effect('open account', () => {
      trace.getTracer('billing').startSpan('call billing').end();
      if (++attempts === 1) throw new Error('Billing is down.');
    });
    await ctx.apply(ConfigMap, { data: { text: 'the body of an object' } });
  },
});

const copies = defineController(ConfigMap, {
  name: 'copies',
  filter: isOurs,
  async reconcile({ data }, ctx) {
    await ctx.apply(Secret, { stringData: data });
    ctx.log.info('Copied', { fields: 1 });
  },
});

export default [accounts, copies];
