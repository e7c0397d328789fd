/** A fenced block of a Markdown page. */
export interface CodeBlock {
  readonly language: string;
  /** The file that it is, from a fence such as ```ts title="src/greeting.ts". */
  readonly title: string | undefined;
  /** The page's line on which its code starts, counted from 1. */
  readonly line: number;
  readonly code: string;
}

const FENCED = /^( *)(`{3,}|~{3,}) *(\w*)(.*)\n([^]*?)^ *\2 *$/gm;

export function codeBlocksOf(page: string): CodeBlock[] {
  return Array.from(
    page.matchAll(FENCED),
    ({ 1: indent = '', 3: language = '', 4: info = '', 5: code = '', index }) => ({
      language,
      title: /\btitle="([^"]+)"/.exec(info)?.[1],
      line: page.slice(0, index).split('\n').length + 1,
      code: code.replace(new RegExp(`^${indent}`, 'gm'), ''),
    }),
  );
}
