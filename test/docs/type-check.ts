import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/process.ts';
import { codeBlocksOf } from './code-blocks.ts';

/** The blocks are given paths inside the checkout, where its packages resolve, and are never written. */
const FOLDER = join(ROOT, 'test', 'docs', 'blocks');

interface Module {
  readonly page: string;
  readonly line: number;
  readonly code: string;
}

function modulesOf(pages: ReadonlyMap<string, string>): Map<string, Module> {
  const modules = new Map<string, Module>();
  for (const [page, text] of pages) {
    for (const { language, title, line, code } of codeBlocksOf(text)) {
      if (language !== 'ts' && language !== 'typescript') continue;
      const path = join(FOLDER, page, title ?? `line-${line}.ts`);
      // A page may show a file twice. Each version is checked, and imports find the last.
      const earlier = modules.get(path);
      if (earlier) modules.set(path.replace(/\.ts$/, `.line-${earlier.line}.ts`), earlier);
      modules.set(path, { page, line, code });
    }
  }
  return modules;
}

function compilerOptions(): ts.CompilerOptions {
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.base.json'), (path) => ts.sys.readFile(path)) as {
    config: object;
  };
  return ts.parseJsonConfigFileContent(config, { ...ts.sys, readDirectory: () => [] }, ROOT).options;
}

/**
 * Compiles every TypeScript block of the pages as a module of its own, and gives the errors as `page:line: message`.
 * A block with a title can be imported by the other blocks of its page.
 */
export function typeErrorsIn(pages: ReadonlyMap<string, string>): string[] {
  const modules = modulesOf(pages);
  const options = compilerOptions();
  const disk = ts.createCompilerHost(options);
  const host = Object.assign(ts.createCompilerHost(options), {
    fileExists: (path: string) => modules.has(path) || disk.fileExists(path),
    readFile: (path: string) => modules.get(path)?.code ?? disk.readFile(path),
    directoryExists: (path: string) => path.startsWith(FOLDER) || ts.sys.directoryExists(path),
  });
  const program = ts.createProgram([...modules.keys()], options, host);
  return [...modules].flatMap(([path, { page, line }]) => {
    const file = program.getSourceFile(path);
    if (!file) return [`${page}:${line}: a block's title must name a .ts file`];
    const diagnostics = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
    return diagnostics.map(({ start = 0, messageText }) => {
      const at = line + file.getLineAndCharacterOfPosition(start).line;
      return `${page}:${at}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
    });
  });
}
