import { describe } from 'vitest';
import { applyContract } from './apply-contract.ts';
import { collectionContract } from './collection-contract.ts';
import { discoveryContract } from './discovery-contract.ts';
import { extendedContract } from './extended-contract.ts';
import { objectContract } from './object-contract.ts';
import type { Subject } from './subjects.ts';

/** What every `Cluster` must do. The real API server says what is right. */
export function clusterContract(subject: Subject): void {
  describe('objects', () => {
    objectContract(subject);
  });
  applyContract(subject);
  describe('collections', () => {
    collectionContract(subject);
  });
  describe('discovery', () => {
    discoveryContract(subject);
  });
  describe('extended requests', () => {
    extendedContract(subject);
  });
}
