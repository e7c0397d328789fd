import type { Deployment } from '@kubeactor/core/kinds';
import { heapMiInHelm } from '../heap.ts';
import { templateOf } from './template-text.ts';

/** Fields of the Pod that are values of the same name, and are left out while empty. */
export const POD_VALUES = {
  imagePullSecrets: [],
  nodeSelector: {},
  tolerations: [],
  affinity: {},
  priorityClassName: '',
};

const STAND_IN = 'helm-stand-in-for-a-value';
const LAST_ARGUMENT = 'helm-stand-in-for-more-arguments';

const IMAGE =
  '{{- with .Values.image }} {{ print .repository (empty .tag | ternary "" (print ":" .tag)) (empty .digest | ternary "" (print "@" .digest)) | quote }}{{ end }}';

const ENV = `
{{- with dig "limits" "memory" "" (.Values.resources | default dict) }}
{{- $mi := mulf (regexFind "^[0-9.]+" .) (hasSuffix "Gi" . | ternary 1024 1) | floor | int }}
            - name: NODE_OPTIONS
              value: --max-old-space-size={{ ${heapMiInHelm('$mi')} }}
{{- end }}
{{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}`;

export function deploymentTemplate(deployment: Deployment): string {
  const { spec } = deployment;
  const pod = spec?.template.spec;
  const [container] = pod?.containers ?? [];
  if (!spec || !pod || !container) throw new Error('The Deployment has no container.');
  const standIns = (...names: string[]): object => Object.fromEntries(names.map((name) => [name, STAND_IN]));
  Object.assign(spec, standIns('replicas'));
  Object.assign(pod, standIns(...Object.keys(POD_VALUES)));
  Object.assign(container, standIns('image', 'env', 'resources'));
  container.args?.push(LAST_ARGUMENT);

  const own: Record<string, string> = {
    replicas: ' {{ int .Values.replicas }}',
    image: ` ${IMAGE}`,
    env: ENV,
  };
  return templateOf([deployment])
    .replace(new RegExp(`^( *)(\\w+): ${STAND_IN}$`, 'gm'), (_, indent: string, name: string) =>
      name in own
        ? `${indent}${name}:${own[name]}`
        : `{{- with .Values.${name} }}\n${indent}${name}: {{- toYaml . | nindent ${indent.length + 2} }}\n{{- end }}`,
    )
    .replace(
      new RegExp(`^( *- )${LAST_ARGUMENT}$`, 'm'),
      '{{- range .Values.extraArgs }}\n$1{{ toJson . }}\n{{- end }}',
    );
}
