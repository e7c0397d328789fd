import type { Operator } from '../../module/operator.ts';
import type { Installation } from '../installation.ts';
import { partsOf, roleObjectsOf } from '../manifests.ts';
import { choice, HOME, templateOf, WATCHED } from './template-text.ts';

const RULES = 'helm-stand-in-for-the-rules';

/** The roles, whose rules move between the ClusterRole and the namespaces' Roles as `watchNamespaces` changes. */
export function rbacTemplate(operator: Operator, installation: Installation): string {
  const rolesUnder = (...watchNamespaces: string[]): ReturnType<typeof partsOf>['roles'] =>
    partsOf(operator, { ...installation, watchNamespaces }).roles;
  const rulesIn = (namespace: string | undefined, ...watched: string[]): string => {
    const role = rolesUnder(...watched).find((each) => each.namespace === namespace);
    return role ? templateOf([role.rules]) : '';
  };
  const nameOf = (role: string): string => `"${installation.name}.rules.${role}"`;
  const define = (role: string, text: string): string =>
    `{{- define ${nameOf(role)} }}\n${text}{{- end }}\n\n`;
  const roleText = (namespace: string | undefined, rules: string): string =>
    `---\n${templateOf(roleObjectsOf(installation, namespace, RULES))}`.replace(
      RULES,
      () => `{{- trim ${rules} | nindent 2 }}`,
    );

  const isAll = 'not $.Values.watchNamespaces';
  // These have rules of their own, whatever is watched.
  const named = [...new Set([...rolesUnder(), ...rolesUnder(WATCHED)].map(({ namespace }) => namespace))]
    .filter((namespace): namespace is string => namespace !== undefined && namespace !== WATCHED)
    .map((namespace) =>
      namespace === HOME
        ? { namespace, role: 'home', expression: '$.Release.Namespace' }
        : { namespace, role: `in.${namespace}`, expression: JSON.stringify(namespace) },
    );
  return [
    define('cluster', choice([[isAll, rulesIn(undefined)]], rulesIn(undefined, WATCHED))),
    define('watched', rulesIn(WATCHED, WATCHED)),
    ...named.map(({ namespace, role, expression }) => {
      const cases = [
        [isAll, rulesIn(namespace)],
        [`has ${expression} $.Values.watchNamespaces`, rulesIn(namespace, namespace)],
      ] as const;
      return define(role, choice(cases, rulesIn(namespace, WATCHED)));
    }),
    '{{- $rules := dict }}\n',
    ...named.map(
      ({ role, expression }) =>
        `{{- $_ := set $rules ${expression} (print (get $rules ${expression}) (include ${nameOf(role)} $)) }}\n`,
    ),
    '{{- range $.Values.watchNamespaces }}\n',
    `{{- $_ := set $rules . (get $rules . | default (include ${nameOf('watched')} $)) }}\n{{- end }}\n`,
    `{{- with include ${nameOf('cluster')} $ }}\n${roleText(undefined, '.')}{{- end }}\n`,
    `{{- range keys $rules | sortAlpha }}\n{{- if get $rules . }}\n${roleText(WATCHED, '(get $rules .)')}{{- end }}\n{{- end }}\n`,
  ].join('');
}
