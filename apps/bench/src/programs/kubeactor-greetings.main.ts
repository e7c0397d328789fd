import { Greeting, greetingOptions } from './greeting.ts';
import { operate } from './operate.ts';

await operate(Greeting, greetingOptions);
