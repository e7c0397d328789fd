import { parseArgs } from '../built-ins.ts';
import { HELP, OPTIONS } from '../manager/option-table.ts';
import type { ManagerOptions } from '../manager/options.ts';

/** A command line that cannot be used. The message is one line. */
export class UsageError extends Error {}

type FlagOptions = Omit<ManagerOptions, 'controllers'> & { readonly help?: boolean };

/** A flag is named after its option, without a unit or a plural: `shutdownTimeoutMs` is `--shutdown-timeout`. */
const nameOf = (option: string): string =>
  option
    .replace(/Ms$|(?<=^namespace|^remote)s$/, '')
    .replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

const FLAGS = new Map(
  Object.entries({ ...OPTIONS, help: HELP }).flatMap(([option, { flag }]) =>
    flag ? [[nameOf(option), { option, ...flag }] as const] : [],
  ),
);

/** The flag that sets an option, for errors. */
export function flagOf(option: string): string | undefined {
  return FLAGS.has(nameOf(option)) ? `--${nameOf(option)}` : undefined;
}

export function helpText(program: string): string {
  const flags = [...FLAGS].map(([name, { placeholder, help }]) => {
    return `  --${name}${placeholder ? ` ${placeholder}` : ''}\n      ${help}\n`;
  });
  return `Usage: ${program} [flags]\n\n${flags.join('')}`;
}

function unknown(what: string, argument: string): UsageError {
  return new UsageError(`${what} ${JSON.stringify(argument)}. Run with --help to list the flags.`);
}

/** The options that a command line sets, and no others. */
export function parseFlags(args: readonly string[]): FlagOptions {
  const types = [...FLAGS].map(
    ([name, { placeholder }]) => [name, { type: placeholder ? 'string' : 'boolean' }] as const,
  );
  // Not strict: that would refuse `--leader-elect=false`, which is how Helm charts write it.
  const { tokens } = parseArgs({
    args: [...args],
    options: { ...Object.fromEntries(types), help: { type: 'boolean', short: 'h' } },
    strict: false,
    tokens: true,
  });
  const options: Record<string, unknown> = {};
  const namespaces: string[] = [];
  const remotes = new Map<string, string>();
  for (const token of tokens) {
    if (token.kind === 'option-terminator') continue;
    if (token.kind === 'positional') throw unknown('Unexpected argument', token.value);
    const flag = FLAGS.get(token.name);
    if (!flag) throw unknown('Unknown flag', args[token.index]?.split('=')[0] ?? token.rawName);
    const { option, placeholder, wanted } = flag;
    const given = token.value ?? (placeholder ? '' : 'true');
    const isMissing = given === '' || (!token.inlineValue && given.startsWith('--'));
    const value = isMissing ? undefined : flag.read(given);
    if (value === undefined) {
      throw new UsageError(
        `--${token.name} needs ${wanted}${isMissing ? '' : `, not ${JSON.stringify(given)}`}.`,
      );
    }
    if (option === 'namespaces') namespaces.push(...given.split(',').map((name) => name.trim()));
    if (option === 'remotes') {
      const [name, file] = value as [string, string];
      if (remotes.has(name)) throw new UsageError(`--remote names ${JSON.stringify(name)} twice.`);
      options.remotes = Object.fromEntries(remotes.set(name, file));
    } else options[option] = option === 'namespaces' ? namespaces : value;
  }
  return options;
}
