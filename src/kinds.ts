/**
 * Every stable built-in kind, each both a value (for `owns`, `ctx.get` and so on) and the type of its objects,
 * and the types nested in them. All are as on the wire: times are text, and fields have their real names.
 *
 * A schema embeds one as a typed, open object: `z.custom<PodTemplateSpec>().meta({ type: 'object' })`.
 *
 * @module
 */
export * from '@kubeactor/core/kinds';
