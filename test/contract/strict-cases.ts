import { defineResource, type JsonObject, type Resource } from '@kubeactor/core';
import * as kinds from '@kubeactor/core/kinds';
import { z } from 'zod';

/** Whether the real server takes an object, what is special about it, its kind and its content. */
export type StrictCase = readonly [isValid: boolean, claim: string, type: Resource, content: JsonObject];

const rules = (...list: (string | object)[]): { 'x-kubernetes-validations': object[] } => ({
  'x-kubernetes-validations': list.map((rule) => (typeof rule === 'string' ? { rule } : rule)),
});
const text = z.string().max(20);
const numbers = z.array(z.int()).max(5);

export const Ruled = defineResource({
  group: 'contract.example.com',
  version: 'v1',
  kind: 'Ruled',
  rules: [{ rule: "!self.metadata.name.startsWith('bad')", message: 'has a bad name' }],
  spec: z
    .object({
      min: z.int(),
      max: z.int(),
      ratio: z.number().meta(rules('self * 2.0 <= 2.0')),
      fixed: text.meta(rules({ rule: 'self == oldSelf', message: 'is immutable' })),
      once: text.meta(rules({ rule: "oldSelf.hasValue() || self == 'new'", optionalOldSelf: true })),
      word: text.meta(rules("self.matches('(?i)^[[:alpha:]]+$')")),
      sorted: numbers.meta(rules('self.isSorted() && self.sum() < 10')),
      tags: z.array(text).max(5).meta(rules("sets.contains(['a', 'b'], self)")),
      at: z.iso.datetime().max(30).meta(rules("self > timestamp('2020-01-01T00:00:00Z')")),
      wait: text.meta(rules("duration(self) <= duration('1h')")),
      notes: z.record(z.string(), text).meta(rules("!('a-b' in self) && self.size() < 3")),
      'dash-ed': z.int(),
      namespace: text,
      pair: z.object({ a: z.int().optional(), b: z.int().optional() }).meta(rules('self.a > 0')),
    })
    .partial()
    .meta(
      rules(
        {
          rule: '!has(self.min) || self.min <= self.?max.orValue(5)',
          messageExpression: "self.min > 6 ? 'min is 7' : 'min is less'",
        },
        '!has(self.dash__dash__ed) || self.dash__dash__ed % 2 == 0',
        "!has(self.__namespace__) || self.__namespace__ != 'kube-system'",
      ),
    ),
});

const labels = { app: 'a' };
const container = { name: 'web', image: 'nginx' };
const podSpec = (more: object = {}, spec: object = {}): object => ({
  containers: [{ ...container, ...more }],
  ...spec,
});
const workload = (spec: object = {}, pod = podSpec()): JsonObject => ({
  spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod }, ...spec },
});
const withContainer = (more: object, spec?: object): JsonObject => workload({}, podSpec(more, spec));
const jobSpec = { template: { spec: podSpec({}, { restartPolicy: 'Never' }) } };
const cron = (schedule: string): object => ({ schedule, jobTemplate: { spec: jobSpec } });
const named = (length: number): object => ({ name: 'n'.repeat(length) });
const plain = { metadata: { finalizers: ['plain'] } };
const mount = { volumeMounts: [{ name: 'v', mountPath: '/v' }] };
const view = { kind: 'ClusterRole', name: 'view' };
const service = { spec: { ports: [{ port: 80 }] } };
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const backend = { service: { name: 'a', port: { number: 80 } } };
const ingress = (path: object): JsonObject => ({
  spec: { rules: [{ http: { paths: [{ path: '/', backend, ...path }] } }] },
});
const autoscaler = {
  scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' },
  maxReplicas: 2,
};
const { ConfigMap, CronJob, Deployment, Job, RoleBinding, Secret, Service } = kinds;

// prettier-ignore
export const STRICT_CASES: readonly StrictCase[] = [
  [true, 'usual keys', ConfigMap, { data: { 'a.b-c_D': 'x', '.env': '' }, binaryData: { b: 'AA==' } }],
  [false, 'the key a/b', ConfigMap, { data: { 'a/b': 'x' } }],
  [false, 'the key ..a', ConfigMap, { data: { '..a': 'x' } }],
  [false, 'a key in both maps', ConfigMap, { data: { a: 'x' }, binaryData: { a: 'AA==' } }],
  [false, 'more than 1 MiB', ConfigMap, { data: { a: 'x'.repeat(2 ** 20 + 1) } }],
  [false, 'text for a boolean', ConfigMap, { immutable: 'yes' }],
  [false, 'the finalizer plain', ConfigMap, plain],
  [true, 'stringData', Secret, { stringData: { a: 'not base64!' } }],
  [false, 'data that is not base64', Secret, { data: { a: 'not base64!' } }],
  [false, 'a bad key in stringData', Secret, { stringData: { 'a b': 'x' } }],
  [false, 'no key for its type', Secret, { type: 'kubernetes.io/tls', data: { 'tls.crt': '' } }],
  [true, 'a full container', Deployment, withContainer({ ...mount, ports: [{ name: 'http', containerPort: 80 }], env: [{ name: 'A' }], resources: { limits: { cpu: 0.5, memory: '1Gi' } }, readinessProbe: { httpGet: { port: 'http' } } }, { volumes: [{ name: 'v', emptyDir: {} }] })],
  [true, 'a null creation time', Deployment, workload({ template: { metadata: { labels, creationTimestamp: null }, spec: podSpec() } })],
  [true, 'a selector by expression', Deployment, workload({ selector: { matchExpressions: [{ key: 'app', operator: 'Exists' }] } })],
  [false, 'a selector that misses its template', Deployment, workload({ selector: { matchLabels: { app: 'b' } } })],
  [false, 'an empty selector', Deployment, workload({ selector: {} })],
  [false, 'no selector', Deployment, workload({ selector: undefined })],
  [false, 'negative replicas', Deployment, workload({ replicas: -1 })],
  [false, 'Recreate with rollingUpdate', Deployment, workload({ strategy: { type: 'Recreate', rollingUpdate: { maxSurge: 1 } } })],
  [false, 'a long label on its Pods', Deployment, workload({ template: { metadata: { labels: { ...labels, b: 'x'.repeat(64) } }, spec: podSpec() } })],
  [false, 'no container', Deployment, workload({}, { containers: [] })],
  [false, 'two containers of one name', Deployment, workload({}, { containers: [container, container] })],
  [false, 'no image', Deployment, withContainer({ image: undefined })],
  [false, 'a capital in a container name', Deployment, withContainer({ name: 'Web' })],
  [false, 'a long port name', Deployment, withContainer({ ports: [{ name: 'a-very-long-port-name', containerPort: 80 }] })],
  [false, 'a port out of range', Deployment, withContainer({ ports: [{ containerPort: 70_000 }] })],
  [false, 'a number in args', Deployment, withContainer({ args: [1] })],
  [false, 'a bad quantity', Deployment, withContainer({ resources: { limits: { memory: '1GB' } } })],
  [false, 'a bad pull policy', Deployment, withContainer({ imagePullPolicy: 'always' })],
  [false, 'a value and its source', Deployment, withContainer({ env: [{ name: 'A', value: 'a', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }] })],
  [false, 'a mount of no volume', Deployment, withContainer(mount)],
  [false, 'Pods that never restart', Deployment, withContainer({}, { restartPolicy: 'Never' })],
  [false, 'the finalizer plain', Deployment, { ...workload(), ...plain }],
  [true, 'a mount of a claim', kinds.StatefulSet, workload({ volumeClaimTemplates: [{ metadata: { name: 'v' }, spec: claim }] }, podSpec(mount))],
  [false, 'a selector that misses its template', kinds.DaemonSet, workload({ selector: { matchLabels: { app: 'b' } } })],
  [true, 'a name of 63', Job, { metadata: named(63), spec: jobSpec }],
  [false, 'a name of 64', Job, { metadata: named(64), spec: jobSpec }],
  [false, 'no restart policy', Job, { spec: { template: { spec: podSpec() } } }],
  [false, 'the finalizer plain', Job, { spec: jobSpec, ...plain }],
  [true, 'a name of 52', CronJob, { metadata: named(52), spec: cron('@daily') }],
  [false, 'a name of 53', CronJob, { metadata: named(53), spec: cron('* * * * *') }],
  [false, 'six fields', CronJob, { spec: cron('* * * * * *') }],
  [true, 'one port', Service, service],
  [true, 'no address and no port', Service, { spec: { clusterIP: 'None' } }],
  [false, 'no port', Service, { spec: {} }],
  [false, 'two ports with no names', Service, { spec: { ports: [{ port: 80 }, { port: 81 }] } }],
  [false, 'a lower-case protocol', Service, { spec: { ports: [{ port: 80, protocol: 'tcp' }] } }],
  [true, 'a size', kinds.PersistentVolumeClaim, { spec: claim }],
  [false, 'no size', kinds.PersistentVolumeClaim, { spec: { ...claim, resources: {} } }],
  [true, 'a path type', kinds.Ingress, ingress({ pathType: 'Prefix' })],
  [false, 'no path type', kinds.Ingress, ingress({})],
  [false, 'the finalizer plain', kinds.NetworkPolicy, { spec: { podSelector: {} }, ...plain }],
  [false, 'the finalizer plain', kinds.HorizontalPodAutoscaler, { spec: autoscaler, ...plain }],
  [true, 'the finalizer plain', kinds.Lease, plain],
  [true, 'no API group', RoleBinding, { roleRef: view, subjects: [{ kind: 'ServiceAccount', name: 'a' }] }],
  [false, 'an unknown subject', RoleBinding, { roleRef: view, subjects: [{ kind: 'Team', name: 'a' }] }],
  [false, 'no role', RoleBinding, {}],
  [false, 'the finalizer plain', RoleBinding, { roleRef: view, ...plain }],
  [false, 'a rule with no group', kinds.Role, { rules: [{ resources: ['pods'], verbs: ['get'] }] }],
  [true, 'every rule kept', Ruled, { spec: { min: 1, max: 2, ratio: 1, fixed: 'a', once: 'new', word: 'Ab', sorted: [1, 2], tags: ['a'], at: '2024-01-01T00:00:00Z', wait: '5m', notes: { a: 'b' }, 'dash-ed': 2, namespace: 'a', pair: { a: 1 } } }],
  [true, 'the finalizer plain', Ruled, { spec: {}, ...plain }],
  [false, 'a bad name', Ruled, { metadata: { name: 'bad' }, spec: {} }],
  ...[
    { min: 3, max: 2 }, { min: 6 }, { ratio: 1.5 }, { once: 'old' }, { word: 'a1' }, { sorted: [2, 1] }, { sorted: [5, 5] },
    { tags: ['c'] }, { at: '2019-01-01T00:00:00Z' }, { at: 'noon' }, { wait: '2h' }, { notes: { 'a-b': 'c' } },
    { 'dash-ed': 1 }, { namespace: 'kube-system' }, { pair: { b: 1 } },
  ].map((spec): StrictCase => [false, JSON.stringify(spec), Ruled, { spec }]),
];
