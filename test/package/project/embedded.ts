import { KubeConfig } from '@kubernetes/client-node';
import { createManager } from 'kubeactor';
import { greetings } from './greetings.js';

const kubeconfig = new KubeConfig();
kubeconfig.loadFromDefault();

await createManager({ controllers: [greetings], kubeconfig, namespaces: process.argv.slice(2) }).start();
