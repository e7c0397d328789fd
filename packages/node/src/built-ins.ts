// An import of one of Node's modules runs all its getters. On Node 24, those of these two open standard error and
// load undici, which adds some 30 ms and 5 MiB to every start.
export const { Agent, createServer, request, STATUS_CODES } = process.getBuiltinModule('node:http');
export const { inspect, parseArgs } = process.getBuiltinModule('node:util');
