import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi, type TestContext } from 'vitest';
import { Folder } from '../../../../test/support/folder.ts';
import { importCrds } from './import.ts';

function crdText({ kind = 'Gadget', group = 'example.com', field = 'type: string' } = {}): string {
  const plural = `${kind.toLowerCase()}z`;
  return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ${plural}.${group}
spec:
  group: ${group}
  scope: Cluster
  names: { kind: ${kind}, plural: ${plural} }
  versions:
    - name: v1
      served: yes
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: { ${field} }
`;
}

function open(test: TestContext, files: Record<string, string | Uint8Array>) {
  const folder = new Folder(test, files);
  const stdout = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  test.onTestFinished(() => stdout.mockRestore());
  const out = join(folder.path, 'out');
  return {
    folder,
    run: (path: string, own = false) => importCrds([join(folder.path, path)], { out, own }),
    read: (name: string) => readFileSync(join(out, name), 'utf8'),
    written: () => readdirSync(out).sort(),
  };
}

describe('kubeactor import', () => {
  it('finds the CRDs in a folder at any depth, and skips all else', async (test) => {
    const { run, read, written } = open(test, {
      'in/all.yaml': `kind: Namespace\napiVersion: v1\n---\n- a list\n---\nno: kind\n---\n${crdText({ field: 'type: string, description: A */ b' })}`,
      'in/deep/utf16.yml': Buffer.from(
        `\ufeff${crdText({ kind: 'HTTPThing' }).replaceAll('\n', '\r\n')}`,
        'utf16le',
      ),
      'in/again.yaml': crdText({ field: 'type: string, description: A */ b' }),
      'in/templates/deployment.yaml': '{{- include "deployment" . }}',
    });

    await run('in');

    expect(written()).toEqual(['gadget.ts', 'http-thing.ts', 'index.ts']);
    expect(read('index.ts')).toContain("export { HTTPThing } from './http-thing.js';");
    expect(read('gadget.ts')).toMatch(
      /plural: 'gadgetz',\s+scope: 'Cluster'[^]*\/\*\* A \*\\\/ b \*\/\n {2}spec\?: string;/,
    );
  });

  it('reads a bound that is too large for JavaScript as the float that the server keeps', async (test) => {
    const { run, read } = open(test, {
      'a.yaml': crdText({ field: 'type: integer, maximum: 9223372036854775807' }),
    });

    await run('a.yaml', true);

    expect(read('gadget.ts')).toContain(`maximum: ${2 ** 63}`);
  });

  const deep = `${'type: array, items: { '.repeat(70)}${'}'.repeat(70)}`;

  it.for<[string, string, RegExp]>([
    [
      'bad YAML',
      `# A comment\n${crdText().replace('scope: Cluster', 'scope: Cluster: x')}`,
      /a\.yaml: Line 8: /,
    ],
    [
      'a Helm template',
      `# A comment\n{{- if .Values.crds }}\n${crdText()}{{- end }}\n`,
      /a\.yaml: Line 2: this is a Helm template/,
    ],
    [
      'a Helm action in quotes',
      crdText().replace('metadata:', 'metadata:\n  labels: { a: "{{ .Release.Name }}" }'),
      /Line 4: this is a Helm template/,
    ],
    [
      'the old API',
      `---\n${crdText().replace('io/v1', 'io/v1beta1')}`,
      /a\.yaml: Line 2: .*serves only apiextensions.k8s.io\/v1/,
    ],
    [
      'a CRD with no kind',
      crdText().replace('kind: CustomResourceDefinition\n', ''),
      /Line 1: this object has no kind/,
    ],
    [
      'a patch',
      crdText().replace(/spec:[^]*/, 'spec: { conversion: { strategy: Webhook } }'),
      /Line 1: .*Kustomize patch/,
    ],
    [
      'no storage version',
      crdText().replace('storage: true', 'storage: false'),
      /one storage version, and has 0/,
    ],
    [
      'a misspelt type',
      crdText({ field: 'type: strng' }),
      /version v1: schema.spec has the unknown type "strng"/,
    ],
    ['a path for a kind', crdText({ kind: '../../Gadget' }), /a\.yaml: Line 1: .*kind is "..\/..\/Gadget"/],
    ['a path for a group', crdText({ group: '../a.b' }), /a\.yaml: Line 1: .*group is "..\/a.b"/],
    ['a schema nested too deeply', crdText({ field: deep }), /nested more than 64 levels/],
    [
      'two CRDs of one name',
      `${crdText()}---\n${crdText({ field: 'type: integer' })}`,
      /defined twice, differently .*Line 1.*Line 19/,
    ],
    [
      'YAML nested too deeply',
      crdText({ field: `a: ${'['.repeat(20_000)}${']'.repeat(20_000)}` }),
      /nested too deeply/,
    ],
    ['no CRD', 'apiVersion: v1\nkind: Namespace\n', /There is no CustomResourceDefinition in /],
  ])('names the cause of %s, and writes nothing', async ([, text, problem], test) => {
    const { run, written } = open(test, { 'a.yaml': text });

    await expect(run('a.yaml')).rejects.toThrow(problem);
    await expect(run('a.yaml', true)).rejects.toThrow(problem);
    expect(written).toThrow('ENOENT');
  });

  it('adds to an earlier import, and tells kinds of one name apart', async (test) => {
    const { run, read, written } = open(test, {
      'a.yaml': crdText(),
      'b.yaml': `${crdText({ group: 'a.dev' })}---\n${crdText({ kind: 'Index' })}`,
    });

    for (const file of ['a.yaml', 'b.yaml', 'a.yaml']) await run(file);

    expect(written()).toEqual(['gadget-a-dev.ts', 'gadget.ts', 'index-example-com.ts', 'index.ts']);
    expect(read('index.ts').match(/\{.*\}/g)).toEqual([
      '{ Gadget }',
      '{ Gadget as GadgetADev }',
      '{ Index }',
    ]);
  });

  it('overwrites its own module until that has been edited', async (test) => {
    const { folder, run, read } = open(test, {
      'a.yaml': crdText(),
      'b.yaml': crdText({ field: 'type: boolean' }),
    });
    await run('a.yaml', true);
    await run('b.yaml', true);
    const edited = read('gadget.ts').replace('z.boolean()', 'z.boolean().default(true)');
    folder.write('out/gadget.ts', edited);

    await expect(run('a.yaml', true)).rejects.toThrow(/Nothing was written.*gadget\.ts/);
    await expect(run('a.yaml')).rejects.toThrow(/Nothing was written.*gadget\.ts/);
    expect(read('gadget.ts')).toBe(edited);
  });

  it("overwrites nobody else's file, nor what a link leads to", async (test) => {
    const { folder, run, read, written } = open(test, {
      'a.yaml': crdText(),
      'out/index.ts': 'export {};\n',
    });
    symlinkSync(join(folder.path, 'elsewhere.ts'), join(folder.path, 'out/gadget.ts'));

    await expect(run('a.yaml')).rejects.toThrow(/gadget\.ts, .*index\.ts/);
    expect([written(), read('index.ts')]).toEqual([['gadget.ts', 'index.ts'], 'export {};\n']);
  });
});
