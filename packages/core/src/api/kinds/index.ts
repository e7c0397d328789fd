export * from './built-in.generated.ts';
export type * from './nested.generated.ts';
