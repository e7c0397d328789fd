import { type Metrics, noMetrics, type Runtime } from '@kubeactor/core';
import { systemClock } from '../clock.ts';
import { loggerOf } from '../observability/logger.ts';
import { activeTracer, withTraceIds } from '../observability/tracing.ts';
import type { RuntimeOptions } from './options.ts';

/** The real world, wherever the options name no other. */
export function runtimeOf(options: RuntimeOptions, metrics: Metrics = noMetrics): Runtime {
  return {
    clock: options.clock ?? systemClock,
    random: options.random ?? Math.random,
    logger: withTraceIds(loggerOf(options)),
    metrics,
    tracer: activeTracer,
  };
}
