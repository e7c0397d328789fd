import ts from 'typescript';

const printer = ts.createPrinter({ removeComments: true });

/** A constant whose type is longer than this, such as a machine, is left to its doc comment. */
const MAX_CONSTANT_CHARS = 400;

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();
const cell = (text: string): string => oneLine(text).replaceAll('|', '\\|');

function print(node: ts.Node): string {
  const code = printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
  // The bundler numbers a name that two files have.
  return oneLine(code).replace(/\breadonly |^(export )?(declare )?|\$\d+/g, '');
}

function docOf(declaration: ts.Declaration): string {
  return (
    ts.getTextOfJSDocComment(ts.getJSDocCommentsAndTags(declaration).findLast(ts.isJSDoc)?.comment) ?? ''
  );
}

/** Without what only the compiler needs: constraints, and an optional member's `undefined`. */
function signatureOf(member: ts.Declaration): string {
  let text = print(member).replace(/;( \}|$)/g, '$1');
  for (const { constraint } of ts.isMethodSignature(member) ? (member.typeParameters ?? []) : []) {
    if (constraint) text = text.replace(` extends ${print(constraint)}`, '');
  }
  return /^\w+\?/.test(text) ? text.replace(/ \| undefined$/, '') : text;
}

/** Renders built declarations as Markdown, and notes the other types of ours that they mention. */
export class Sections {
  /** It grows while sections are rendered. */
  readonly mentioned = new Set<ts.Symbol>();
  readonly #checker: ts.TypeChecker;
  readonly #exported = new Set<ts.Symbol>();

  constructor(checker: ts.TypeChecker) {
    this.#checker = checker;
  }

  exportsOf(file: ts.SourceFile): Map<string, ts.Symbol> {
    const module = this.#checker.getSymbolAtLocation(file);
    const symbols = module ? this.#checker.getExportsOfModule(module) : [];
    for (const symbol of symbols) this.#exported.add(this.#resolve(symbol));
    return new Map(symbols.map((symbol) => [symbol.name, this.#resolve(symbol)]));
  }

  render(name: string, symbol: ts.Symbol): string[] {
    const parts = (symbol.declarations ?? []).flatMap((declaration) => [
      docOf(declaration),
      ...(ts.isInterfaceDeclaration(declaration) || ts.isClassDeclaration(declaration)
        ? this.#members(declaration, this.#exported.has(symbol))
        : this.#code(declaration)),
    ]);
    return [`### \`${name}\``, ...parts.filter(Boolean)];
  }

  #code(declaration: ts.Declaration): string[] {
    const code = print(declaration);
    const isConstant = ts.isVariableDeclaration(declaration);
    if (isConstant && code.length > MAX_CONSTANT_CHARS) return [];
    this.#noteMentions(declaration);
    return [`\`\`\`ts\n${isConstant ? 'const ' : ''}${code}\n\`\`\``];
  }

  /** What it inherits is listed too, since most bases have no section. Only an export's mentions are followed. */
  #members(declaration: ts.InterfaceDeclaration | ts.ClassDeclaration, isExported: boolean): string[] {
    const members = this.#checker
      .getPropertiesOfType(this.#checker.getTypeAtLocation(declaration))
      // Names that start with these are internal.
      .filter(({ name }) => !/^[~#_]/.test(name))
      .flatMap((member) => member.declarations ?? [])
      .filter((member) => !member.getSourceFile().fileName.includes('/node_modules/'));
    if (members.length === 0) return this.#code(declaration);
    // An inherited member is printed with its base's type parameters, so the reader needs the arguments.
    const typeArguments = (declaration.heritageClauses ?? [])
      .flatMap(({ types }) => types.filter(({ expression }) => !/^(Omit|Pick)$/.test(print(expression))))
      .flatMap((base) => base.typeArguments ?? []);
    if (isExported) for (const node of [...members, ...typeArguments]) this.#noteMentions(node);

    const head = print(declaration).replace(/ \{.*/, '');
    const intro = typeArguments.length > 0 || ts.isClassDeclaration(declaration) ? `\`${head}\`` : '';
    if (!members.some(docOf))
      return [intro, members.map((member) => `\`${signatureOf(member)}\``).join(' · ')];
    const rows = members.map((member) => `| \`${cell(signatureOf(member))}\` | ${cell(docOf(member))} |`);
    return [intro, ['| Member | Meaning |', '| --- | --- |', ...rows].join('\n')];
  }

  #noteMentions(node: ts.Node): void {
    const named = ts.isTypeReferenceNode(node) && this.#checker.getSymbolAtLocation(node.typeName);
    const symbol = named && this.#resolve(named);
    if (symbol && !this.#exported.has(symbol)) {
      const isType = symbol.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias);
      const file = symbol.declarations?.[0]?.getSourceFile().fileName;
      if (isType && file && !file.includes('/node_modules/')) this.mentioned.add(symbol);
    }
    node.forEachChild((child) => this.#noteMentions(child));
  }

  #resolve(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.#checker.getAliasedSymbol(symbol) : symbol;
  }
}
