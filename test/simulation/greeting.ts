import type { TestEnv } from '@kubeactor/testing';
import { Greeting, greetings } from '../package/project/greetings.ts';

export { Greeting, greetings };

export function greet(env: TestEnv, message: string, name = 'hello'): Promise<unknown> {
  return env.apply(Greeting, { metadata: { name }, spec: { message } });
}
