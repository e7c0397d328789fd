import { expectTypeOf, it } from 'vitest';
import type * as kinds from './index.ts';

// These are checked by the compiler, in `npm run typecheck`.

it('names fields as the wire does', () => {
  expectTypeOf<keyof kinds.NetworkPolicyIngressRule>().toEqualTypeOf<'from' | 'ports'>();
  expectTypeOf<kinds.LimitRangeItem>().toHaveProperty('default');
  expectTypeOf<kinds.JSONSchemaProps>().toHaveProperty('x-kubernetes-list-map-keys');
});

it('has times as text, and unknown in place of any', () => {
  expectTypeOf<kinds.PodStatus['startTime']>().toEqualTypeOf<string | undefined>();
  expectTypeOf<kinds.LeaseSpec['renewTime']>().toEqualTypeOf<string | undefined>();
  expectTypeOf<kinds.ControllerRevision['data']>().toEqualTypeOf<unknown>();
});

it('has a number or text where the API takes either', () => {
  expectTypeOf<kinds.ServicePort['targetPort']>().toEqualTypeOf<string | number | undefined>();
});

it('tells kinds and scopes apart', () => {
  expectTypeOf<kinds.ConfigMap>().not.toExtend<kinds.Secret>();
  expectTypeOf<kinds.Pod['metadata']['namespace']>().toEqualTypeOf<string>();
  expectTypeOf<kinds.Node['metadata']['namespace']>().toEqualTypeOf<string | undefined>();
});
