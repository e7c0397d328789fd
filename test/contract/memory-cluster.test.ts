import { describe } from 'vitest';
import { clusterContract } from './contract.ts';
import { memorySubject } from './subjects.ts';

describe.each([false, true])('with strict: %s', (strict) => {
  clusterContract(memorySubject({ strict }));
});
