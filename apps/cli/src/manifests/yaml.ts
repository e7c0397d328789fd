import { Document, visit } from 'yaml';

/** Text that kubectl may take for a number, as it does `0X1F` and `1e1_0`, or for a merge key. */
const NOT_TEXT_TO_KUBECTL = /^(?:[-+.\d][-+.\da-fox_]*|<<)$/i;
/** Characters that kubectl refuses, or reads as line breaks, unless they are escaped. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** Text whose white space kubectl would read differently in a block or without quotes. */
const ODD_SPACING = /^\s|\t/;

/** Objects as YAML documents, from which kubectl reads the same values. */
export function toYaml(objects: readonly object[]): string {
  const documents = objects.map((object) => {
    // kubectl reads YAML 1.1, where a bare `on`, `y` or `1_000` is not text.
    const document = new Document(object, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
    visit(document, {
      Scalar(_, node) {
        const { value } = node;
        if (typeof value !== 'string') return;
        if ([NOT_TEXT_TO_KUBECTL, UNPRINTABLE, ODD_SPACING].some((form) => value.search(form) >= 0))
          node.type = 'QUOTE_DOUBLE';
      },
    });
    return document.toString({ lineWidth: 0, doubleQuotedMinMultiLineLength: Infinity });
  });
  return documents
    .join('---\n')
    .replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
