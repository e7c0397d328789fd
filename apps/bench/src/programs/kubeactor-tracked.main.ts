// Each ConfigMap with the label of this run's set tracks the Secret of its name.
import { cached } from 'kubeactor';
import { ConfigMap, Secret } from 'kubeactor/kinds';
import { settings, tell } from './channel.ts';
import { operate } from './operate.ts';

const answered = new Set<string>();
const { user, system } = process.cpuUsage();
tell('ready', { cpuMs: (user + system) / 1_000 });

await operate(
  cached(ConfigMap, { labelSelector: { set: String(settings.count) } }),
  {
    async reconcile({ metadata: { name } }, ctx) {
      if (!(await ctx.get(Secret, { name }, { track: true }))) throw new Error(`There is no Secret ${name}.`);
      if (answered.has(name)) tell('pass');
      else if (answered.add(name).size === settings.count) tell('go');
    },
  },
  { namespaces: [] },
);
