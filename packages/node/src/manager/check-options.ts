import { labelSelectorOf, messageOf, refuseUnknown } from '@kubeactor/core';
import { inspect } from '../built-ins.ts';
import { tokenFault } from '../observability/inspection.ts';
import { flagOf, UsageError } from '../process/flags.ts';
import { webhookFault } from '../webhook/settings.ts';
import { refuseUnserved } from '../webhook/unserved.ts';
import { OPTIONS } from './option-table.ts';
import type { ManagerOptions } from './options.ts';

function nameOf(option: string): string {
  const flag = flagOf(option);
  return flag ? `${option} (${flag})` : option;
}

/** `others` are the options that the caller takes beside a manager's settings. */
export function checkSpelling(
  owner: string,
  options: Omit<ManagerOptions, 'controllers'>,
  others: readonly string[],
): void {
  try {
    refuseUnknown(owner, options, [...others, ...Object.keys(OPTIONS)]);
    refuseUnknown(`${owner}, in watchBackoff`, options.watchBackoff, ['minMs', 'maxMs']);
    refuseUnknown(`${owner}, in eventLimit`, options.eventLimit, ['burst', 'periodMs']);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** Refuses, by name, an option that would otherwise fail late or quietly do the wrong thing. */
export function checkOptions(options: ManagerOptions): void {
  checkSpelling('createManager', options, ['controllers']);
  const { controllers } = options;
  if (!Array.isArray(options.controllers)) {
    throw new TypeError('The controllers must be a list, as in run([controller]).');
  }
  for (const [option, { check }] of Object.entries(OPTIONS)) {
    const value = options[option as keyof ManagerOptions];
    if (value === undefined || !check) continue;
    const [wanted, accepts] = check;
    if (accepts(value as never)) continue;
    throw new UsageError(
      `${nameOf(option)} must be ${wanted}, not ${inspect(value, { breakLength: Infinity })}.`,
    );
  }
  if (options.namespaceSelector !== undefined && options.namespaces?.length)
    throw new UsageError(
      `Both ${nameOf('namespaces')} and ${nameOf('namespaceSelector')} say what to watch. Give only one.`,
    );
  try {
    labelSelectorOf(options.namespaceSelector);
  } catch (error) {
    throw new UsageError(`${nameOf('namespaceSelector')} cannot be used. ${messageOf(error)}`);
  }
  if (options.metricsCertPath !== undefined && !options.metricsSecure)
    throw new UsageError(`${nameOf('metricsCertPath')} needs ${nameOf('metricsSecure')}.`);
  const fault = tokenFault(options) ?? webhookFault(options);
  if (fault) throw new UsageError(fault);
  for (const controller of controllers) refuseUnserved(controller, options);
  if (options.cluster && options.kubeconfig !== undefined) {
    throw new UsageError(`Both cluster and ${nameOf('kubeconfig')} say which cluster to use. Give only one.`);
  }
}
