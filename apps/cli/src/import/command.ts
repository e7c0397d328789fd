import { Command } from 'commander';
import { examples } from '../usage.ts';
import type { ImportFlags } from './import.ts';

export const importCommand = new Command('import')
  .summary('turn CRDs into TypeScript')
  .description(
    "Writes a module for each CRD, and an index.ts. By default they are typed kinds, for using other people's " +
      'CRDs. With --own they are zod schemas and whole definitions, which give the same CRDs again.',
  )
  .argument(
    '<PATH...>',
    'a YAML or JSON file, a folder of them, or - for standard input; with --kubeconfig, the name of a CRD',
  )
  .requiredOption(
    '-o, --out <DIR>',
    'where the modules go; only what an earlier import wrote there is overwritten',
  )
  .option('--own', 'write definitions to keep and edit, for CRDs that your operator takes over')
  .option('--kubeconfig <FILE>', "read the CRDs from the cluster of this file's current context")
  .addHelpText(
    'after',
    examples(
      'import cert-manager.crds.yaml --out src/cert-manager',
      'import certificates.cert-manager.io --kubeconfig ~/.kube/config --out src/cert-manager',
      'import config/crd/bases --own --out src/api',
    ),
  )
  .action(async (paths: string[], flags: ImportFlags) => {
    const { importCrds } = await import('./import.ts');
    await importCrds(paths, flags);
  });
