import { labelSelectorOf, messageOf } from '@kubeactor/core';
import { Argument, InvalidArgumentError, Option } from 'commander';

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

function checkedSelector(text: string): string {
  try {
    if (labelSelectorOf(text)) return text;
  } catch (error) {
    demand(false, messageOf(error));
  }
  throw new InvalidArgumentError('Give a label selector, such as team=a.');
}

export function namespaceSelectorOption(): Option {
  const help = 'watch the namespaces whose labels match, as in team=a';
  return new Option('--namespace-selector <SELECTOR>', help).argParser(checkedSelector);
}

/** The end of a verb's help. */
export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  kubeactor ${command}`).join('\n')}`;
}
