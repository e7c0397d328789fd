import { Argument, InvalidArgumentError } from 'commander';

export const moduleArgument = new Argument(
  '<MODULE>',
  'a TypeScript or JavaScript file whose default export is an array of controllers',
);

/** Refuses a flag's value. Commander puts the flag and the value before the advice. */
export function demand(isMet: boolean, advice: string): void {
  if (!isMet) throw new InvalidArgumentError(advice);
}

export function wholeNumberUpTo(most: number): (text: string) => number {
  return (text) => {
    demand(/^[1-9]\d*$/.test(text) && Number(text) <= most, `Give a whole number from 1 to ${most}.`);
    return Number(text);
  };
}

/** The end of a verb's help. */
export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  kubeactor ${command}`).join('\n')}`;
}
