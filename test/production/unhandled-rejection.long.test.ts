import { describe, it } from 'vitest';
import { startScript } from '../support/process.ts';

const OPERATOR = new URL('fixtures/careless-operator.ts', import.meta.url);

describe.concurrent('under run(), a rejection that nobody handles', () => {
  it('is a warning if it comes from a call on ctx, and the operator runs on', async (test) => {
    const operator = startScript(OPERATOR, ['ctx-call'], { test });
    await operator.waitForOutput('A call on ctx failed in code that its pass did not await');
    test.expect(await operator.kill('SIGTERM')).toBe(0);
  });

  it('ends the process if it comes from anything else, as in any Node program', async (test) => {
    const operator = startScript(OPERATOR, ['own-code'], { test });
    test.expect(await operator.exited).toBe(1);
    test.expect(operator.output()).toContain('Error: A bug in the helper.');
  });
});
