/**
 * Every stable built-in kind, each both a value (for `owns`, `ctx.get` and so on) and the type of its objects,
 * and the types nested in them. All are as on the wire: times are text, and fields have their real names.
 *
 * A schema embeds one with `kubeactor/schemas`: `z.custom<PodTemplateSpec>().meta(schemaOf('PodTemplateSpec'))`.
 *
 * @module
 */
export * from '@kubeactor/core/kinds';
