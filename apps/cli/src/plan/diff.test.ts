import { expect, it } from 'vitest';
import { diffOf } from './diff.ts';

it('heads a hunk with the place of its change, and ignores the order of fields', () => {
  const pod = (image: string): object => ({ spec: { containers: [{ name: 'a', image }] }, kind: 'Pod' });
  expect(diffOf({ kind: 'Pod', ...pod('old') }, pod('new'))).toEqual([
    '@@ spec.containers @@',
    ' kind: Pod',
    ' spec:',
    '   containers:',
    '-    - image: old',
    '+    - image: new',
    '       name: a',
  ]);
});
