/**
 * Kubernetes controllers as XState actors. Importing this starts nothing.
 *
 * @module
 */

// Kinds and objects
export { cached, defineResource, toCrd } from '@kubeactor/core';
export type {
  Condition,
  KubeObject,
  ObjectMeta,
  ObjectOf,
  OwnerReference,
  Query,
  Ref,
  Resource,
} from '@kubeactor/core';

// Controllers
export { defineController, defineSingleton, statechartFor, TerminalError, watch } from '@kubeactor/core';
export type {
  Context,
  Controller,
  ControllerOptions,
  DeepPartial,
  Permission,
  SingletonContext,
  StatechartTools,
  SyncResult,
  TaskContext,
} from '@kubeactor/core';

// Failed requests
export { ApiError, isAlreadyExists, isConflict, isNotFound } from '@kubeactor/core';

// Running controllers
export { createManager, run } from '@kubeactor/node';
export type { Manager, ManagerOptions, RunOptions } from '@kubeactor/node';
export type {
  Client,
  Clock,
  Cluster,
  Informer,
  ListWatch,
  Logger,
  ManagerSnapshot,
  StatusWriter,
} from '@kubeactor/core';

// The engine, for any keys
export { createGraceExpectations, createSupervisor, createSyncer } from '@kubeactor/node';
export type {
  GraceExpectations,
  Supervisor,
  SupervisorOptions,
  Syncer,
  SyncerOptions,
} from '@kubeactor/core';

// Retries
export {
  exponentialBackoff,
  jitteredBackoff,
  retryAlways,
  retryNever,
  retryUpTo,
  tokenBucket,
} from '@kubeactor/core';
export type { RetryOptions } from '@kubeactor/core';

// The machines, for Stately's tools and for tests
export { retryMachine, statusMachine, supervisorMachine, syncerMachine } from './machines.ts';
