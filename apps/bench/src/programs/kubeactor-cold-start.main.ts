import { ConfigMap } from 'kubeactor/kinds';
import { operate } from './operate.ts';

await operate(ConfigMap, { reconcile: () => undefined });
