import { FieldError, type Field } from './field.ts';
import { sourceWithFlags, type JsonSchema } from './json-schema.ts';
import { sizes } from './number.ts';
import { toRe2, withoutLookArounds } from './pattern.ts';

/**
 * The formats that the server knows by JSON Schema's names, each with forms that it refuses and some libraries
 * admit. Its `duration` and `hostname` mean something else altogether.
 */
const REFUSED_BY_SERVER = new Map<string, readonly string[]>([
  ['date', ['2023-02-29', '2023-02-30', '2023-04-31']],
  [
    'date-time',
    [
      ...['2023-02-29T03:04:05Z', '2024-01-02 03:04:05Z', '2024-01-02T03:04:05+0100'],
      ...['2024-01-02T03:04', '2024-01-02T03:04Z', '2024-01-02T03:04:05', '2024-01-02T03:04:05.000'],
    ],
  ],
  ['email', ['a..b@example.com', '.a@example.com', 'a.@example.com', 'a(b@example.com', 'a@example..com']],
  ['ipv4', []],
  ['ipv6', ['fe80::1%eth0']],
  ['uuid', []],
]);

/** All that libraries' URLs have in common: a scheme. The server's `uri` refuses `https://a.b#x`, among others. */
const URL_PATTERN = '^[^:/?#]+:';

function meansTheSame({ format = '', pattern, formatPattern, isFormatStated }: JsonSchema): boolean {
  const refused = REFUSED_BY_SERVER.get(format);
  if (isFormatStated) return refused !== undefined || format === 'uri';
  const [, flags, source] = /^(?:\(\?([ims]+)\))?([^]+)$/.exec(pattern ?? '') ?? [];
  const admitted = formatPattern ?? (source ? new RegExp(source, flags) : undefined);
  return refused !== undefined && !refused.some((text) => admitted?.test(text));
}

export function stringOf(schema: JsonSchema, path: string): Field {
  const { format, formatPattern } = schema;
  const isFormatKept = meansTheSame(schema);
  const text = {
    type: 'string',
    format: isFormatKept ? format : undefined,
    ...sizes(schema, 'minLength', 'maxLength'),
  };
  const standIn = format === 'uri' ? URL_PATTERN : formatPattern && sourceWithFlags(formatPattern);
  const needsStandIn = !isFormatKept && (format === 'uri' || REFUSED_BY_SERVER.has(format ?? ''));
  const pattern = schema.pattern ?? (needsStandIn ? standIn : undefined);
  if (pattern === undefined) return text;
  // The pattern behind a named format is the library's, so the user could not rewrite it.
  if (format) return { ...text, pattern: toRe2(withoutLookArounds(pattern)) };
  const re2 = toRe2(pattern);
  if (re2 !== undefined) return { ...text, pattern: re2 };
  throw new FieldError(
    path,
    `the API server cannot run /${pattern}/, as it has no look-arounds, back-references, halves of surrogate ` +
      'pairs or long Unicode property names. Rewrite the pattern, or check it in .refine()',
  );
}
