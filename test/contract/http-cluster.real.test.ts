import { clusterContract } from './contract.ts';
import { realSubject } from './subjects.ts';

clusterContract(realSubject());
