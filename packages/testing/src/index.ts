export * from './control-plane/control-plane.ts';
export * from './time/process-clock.ts';
export * from './time/seeded-random.ts';
export * from './time/virtual-clock.ts';
