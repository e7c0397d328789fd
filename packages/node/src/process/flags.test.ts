import { expect, it } from 'vitest';
import { helpText, parseFlags, UsageError } from './flags.ts';

const parse = (line: string): object => parseFlags(line.split(' '));

it('sets only the options that the command line names', () => {
  expect(parseFlags([])).toEqual({});
  expect(
    parse(
      '--leader-elect --leader-elect-lease-duration=1m30s --metrics-bind-address :8080 --log-level debug',
    ),
  ).toEqual({
    leaderElect: true,
    leaderElectLeaseDurationMs: 90_000,
    metricsBindAddress: ':8080',
    logLevel: 'debug',
  });
});

it('gathers repeated and comma-separated namespaces', () => {
  expect(parse('--namespace a --namespace=b,c')).toEqual({ namespaces: ['a', 'b', 'c'] });
});

it('gathers remote clusters by name, and splits each at its first equals sign', () => {
  expect(parse('--remote east=/etc/east.yaml --remote=west=/etc/a=b,c.yaml')).toEqual({
    remotes: { east: '/etc/east.yaml', west: '/etc/a=b,c.yaml' },
  });
});

it('takes a namespace selector whole', () => {
  const namespaceSelector = 'team=a,tier in (web, db),!legacy';
  expect(parseFlags(['--namespace-selector', namespaceSelector])).toEqual({ namespaceSelector });
  expect(parse('--namespace-selector=team=a')).toEqual({ namespaceSelector: 'team=a' });
});

it('takes a switch with a value, as Helm charts write it', () => {
  expect(parse('--leader-elect=false --shard=true')).toEqual({ leaderElect: false, shard: true });
});

it.each([
  ['--leader-elekt', 'Unknown flag "--leader-elekt". Run with --help'],
  ['-kubeconfig=x', 'Unknown flag "-kubeconfig"'],
  ['--constructor', 'Unknown flag "--constructor"'],
  ['--leader-elect false', 'Unexpected argument "false"'],
  ['--leader-elect=maybe', '--leader-elect needs true or false, not "maybe".'],
  ['--kubeconfig', '--kubeconfig needs a file.'],
  ['--kubeconfig --shard', '--kubeconfig needs a file.'],
  ['--namespace=', '--namespace needs a name.'],
  ['--namespace-selector=', '--namespace-selector needs a selector.'],
  ['--namespace-selector --shard', '--namespace-selector needs a selector.'],
  ['--remote east', '--remote needs a name and a file, as in east=/etc/east.yaml, not "east".'],
  ['--remote east=', '--remote needs a name and a file'],
  ['--remote =east.yaml', '--remote needs a name and a file'],
  ['--remote east=a --remote east=b', '--remote names "east" twice.'],
  ['--shutdown-timeout=30', 'needs a duration such as 500ms, 15s or 1h30m, not "30".'],
  ['--shutdown-timeout=-1s', 'needs a duration'],
  ['--metrics-bind-address=8080', 'needs an address such as :8080'],
  ['--metrics-bind-address=:70000', 'needs an address'],
  ['--log-level=loud', 'needs one of debug, info, warn, error'],
])('refuses %s, and says what it needs', (line, message) => {
  expect(() => parse(line)).toThrow(UsageError);
  expect(() => parse(line)).toThrow(message);
});

it('lists its flags in the help', () => {
  expect(parse('-h')).toEqual({ help: true });
  expect(helpText('operator')).toMatch(/^Usage: operator [^]*--watch-idle-timeout DURATION/);
});
