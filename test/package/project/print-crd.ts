import { toCrd } from 'kubeactor';
import { Greeting } from './greetings.js';

console.log(JSON.stringify(toCrd(Greeting)));
