import { ReplicaSet } from 'kubeactor/kinds';
import { replicaSetOptions } from '../replica-set/controller.ts';
import { operate } from './operate.ts';

// It watches every namespace, as kube-controller-manager does.
await operate(ReplicaSet, replicaSetOptions, { namespaces: undefined });
