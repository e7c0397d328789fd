import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CompilerState, Extractor, ExtractorConfig, ExtractorLogLevel } from '@microsoft/api-extractor';

/** API Extractor's report of each entry: every exported name, and every type that one leads to. */
export function reportsOf(root: string, entries: readonly string[], scratch: string): Map<string, string> {
  const declarationsOf = (entry: string): string => join(root, 'dist', `${entry}.d.ts`);
  const silent = { default: { logLevel: ExtractorLogLevel.None } };
  let compilerState: CompilerState | undefined;

  const reportOf = (entry: string): string => {
    const config = ExtractorConfig.prepare({
      configObjectFullPath: undefined,
      packageJsonFullPath: join(root, 'package.json'),
      configObject: {
        projectFolder: root,
        mainEntryPointFilePath: declarationsOf(entry),
        newlineKind: 'lf',
        compiler: {
          overrideTsconfig: {
            compilerOptions: { module: 'NodeNext', types: [], lib: ['ES2023'], skipLibCheck: true },
            files: entries.map(declarationsOf),
          },
        },
        apiReport: {
          enabled: true,
          reportFileName: entry,
          reportFolder: scratch,
          reportTempFolder: scratch,
          includeForgottenExports: true,
        },
        messages: { extractorMessageReporting: silent, tsdocMessageReporting: silent },
      },
    });
    compilerState ??= CompilerState.create(config);
    const { succeeded } = Extractor.invoke(config, {
      compilerState,
      localBuild: true,
      messageCallback: hideProgress,
    });
    if (!succeeded) throw new Error(`API Extractor cannot read dist/${entry}.d.ts`);
    return withoutRemarks(readFileSync(join(scratch, `${entry}.api.md`), 'utf8'));
  };
  return new Map(entries.map((entry) => [entry, reportOf(entry)]));
}

function hideProgress(message: { readonly category: string; handled: boolean }): void {
  if (message.category === 'console') message.handled = true;
}

/** The remarks say which names have a doc comment, and writing one is no change to the API. */
function withoutRemarks(report: string): string {
  return report.replace(/^ *\/\/ (@public|\(undocumented\)|\(No @packageDocumentation).*\n/gm, '');
}
