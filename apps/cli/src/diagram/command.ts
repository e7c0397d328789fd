import { Command, Option } from 'commander';
import { examples, moduleArgument } from '../usage.ts';
import type { DiagramFlags } from './diagram.ts';

export const diagramCommand = new Command('diagram')
  .summary('print the statecharts')
  .description(
    "Prints the module's statecharts, and then kubeactor's own: as Markdown with a Mermaid diagram of each, or " +
      "as JSON with each under its name. With --machine it prints one, bare, ready for Mermaid or Stately's editor.",
  )
  .addArgument(moduleArgument)
  .addOption(new Option('--format <FORMAT>', 'what to print').choices(['mermaid', 'json']).default('mermaid'))
  .option('--machine <NAME>', 'only this one, such as canary.reconcile or syncer')
  .addHelpText(
    'after',
    examples(
      'diagram src/controllers.ts > STATECHARTS.md',
      'diagram src/controllers.ts --machine canary.reconcile --format json',
    ),
  )
  .action(async (module: string, flags: DiagramFlags) => {
    const { loadOperator } = await import('../module/load.ts');
    const { diagramOf } = await import('./diagram.ts');
    process.stdout.write(diagramOf(await loadOperator(module), flags));
  });
