import { filter, firstValueFrom, skip } from 'rxjs';
import { expect, it } from 'vitest';
import { Contender } from './contender.ts';

const WORKS_A_MILLISECOND = `
  const cpuUs = () => process.cpuUsage().user + process.cpuUsage().system;
  process.on('message', ({ type }) => {
    if (type === 'done') process.exit();
    for (const until = cpuUs() + 1000; cpuUs() < until; );
    process.send({ type: 'pass', figures: {} });
  });`;

// Scenarios divide by such differences, which are short at a small scale.
it.runIf(process.platform === 'linux')('counts CPU time that is far less than a tick', async (test) => {
  const contender = new Contender('worker', process.execPath, ['--eval', WORKS_A_MILLISECOND]);
  test.onTestFinished(() => contender.stop());
  const passes = contender.messages.pipe(filter(({ type }) => type === 'pass'));

  for (let step = 0; step < 10; step++) {
    const before = contender.usage().cpuMs;
    contender.tell('go');
    await contender.during(firstValueFrom(passes.pipe(skip(step))));

    expect(contender.usage().cpuMs).toBeGreaterThan(before);
  }
});
