import { expect, it } from 'vitest';
import { controlPlane, discoverKinds } from '../../../../../test/support/control-plane.ts';
import * as kinds from './index.ts';

it('has exactly the kinds that a real server has built in', async () => {
  expect(new Set(Object.values(kinds))).toEqual(new Set(await discoverKinds(controlPlane)));
});
