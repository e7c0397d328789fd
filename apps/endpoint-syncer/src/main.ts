import { run } from 'kubeactor';
import controllers, { setup } from './controllers.ts';

await run(controllers, { setup });
