// Templates are the same objects as `manifests` prints, made with stand-ins that then become Helm's actions.
import { toYaml } from '../yaml.ts';

/** Stand-ins for the release's namespace, and for each of `watchNamespaces`. */
export const HOME = 'helm-stand-in-for-the-release-namespace';
export const WATCHED = 'helm-stand-in-for-a-watched-namespace';

const EXPRESSIONS = { [HOME]: '$.Release.Namespace', [WATCHED]: '.' };

/** Objects as a template. Users' text, such as a description with `{{` in it, stays text. */
export function templateOf(objects: readonly object[]): string {
  let text = toYaml(objects)
    .replace(/\{{2,}/g, '{{ "$&" }}')
    .replace(
      new RegExp(`^ *- .*${WATCHED}.*$`, 'gm'),
      '{{- range $.Values.watchNamespaces }}\n$&\n{{- end }}',
    );
  for (const [standIn, expression] of Object.entries(EXPRESSIONS)) {
    // Alone, a namespace such as 123 or `on` would not be text.
    text = text
      .replace(new RegExp(`(?<=[-:] )${standIn}$`, 'gm'), () => `{{ quote ${expression} }}`)
      .replaceAll(standIn, () => `{{ ${expression} }}`);
  }
  return text;
}

/** Chooses between texts when the chart is rendered. The last is for when no condition holds. */
export function choice(
  cases: readonly (readonly [condition: string, text: string])[],
  otherwise: string,
): string {
  if (cases.every(([, text]) => text === otherwise)) return otherwise;
  const branches = cases.map(
    ([condition, text], at) => `{{- ${at === 0 ? 'if' : 'else if'} ${condition} }}\n${text}`,
  );
  return `${branches.join('')}{{- else }}\n${otherwise}{{- end }}\n`;
}
