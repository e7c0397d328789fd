import { run } from 'kubeactor';
import { greetings } from './greetings.js';

await run([greetings]);
