import { describe, expect, it } from 'vitest';
import { fieldSelectorOf } from './field-selector.ts';
import { labelSelectorOf, type LabelSelector } from './selector.ts';

const pod = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    name: 'a,b',
    uid: '1',
    resourceVersion: '1',
    labels: { app: 'web', 'example.com/tier': '2', empty: '' },
  },
  spec: { hostNetwork: true },
};

describe('a label selector', () => {
  it.for<[LabelSelector, boolean]>([
    ['app=web', true],
    [' app == web , example.com/tier ', true],
    ['app!=web', false],
    ['missing!=web', true],
    ['app in (db, web),!missing', true],
    ['app notin (db,web)', false],
    ['example.com/tier>1', true],
    ['example.com/tier<2', false],
    ['empty=', true],
    ['constructor', false],
    [{ app: 'web' }, true],
    [{ matchLabels: { app: 'db' } }, false],
    [{ matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] }, true],
  ])('%j matches: %s, and so does its text', ([given, matches]) => {
    const selector = labelSelectorOf(given);
    expect(selector?.matches(pod)).toBe(matches);
    expect(labelSelectorOf(selector?.text)?.matches(pod)).toBe(matches);
  });

  it.for<[LabelSelector, string]>([
    ['app=web,', '"" is not a label key'],
    ['app in (web', 'is not a label key'],
    ['app=two words', '"two words" is not a label value'],
    ['tier>high', 'integer'],
    [{ app: 'web,admin=true' }, 'is not a label value'],
    [{ matchExpressions: [{ key: 'app', operator: 'in', values: ['web'] }] }, '"in" is not In'],
    [{ matchExpressions: [{ key: 'app', operator: 'In' }] }, 'needs a value'],
  ])('%j is refused', ([given, fault]) => {
    expect(() => labelSelectorOf(given)).toThrow(fault);
  });

  it('that is empty selects everything', () => {
    expect([' ', {}, { matchLabels: {} }].map((given) => labelSelectorOf(given))).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });
});

describe('a field selector', () => {
  it('compares fields as text, and one that is left out as its zero', () => {
    const matches = (text: string) => fieldSelectorOf(text)?.matches(pod);
    expect(['spec.hostNetwork=true,spec.nodeName=', 'spec.nodeName!=', 'kind==Pod'].map(matches)).toEqual([
      true,
      false,
      true,
    ]);
  });

  it('escapes a value, so that it cannot add a term', () => {
    const selector = fieldSelectorOf({ 'metadata.name': 'a,b' });
    expect(selector?.text).toBe('metadata.name=a\\,b');
    expect(fieldSelectorOf(selector?.text)?.matches(pod)).toBe(true);
  });

  it.for(['metadata.name', 'a in (b)', 'a=b=c'])('%j is refused', (given) => {
    expect(() => fieldSelectorOf(given)).toThrow('Malformed field selector');
  });
});
