import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

const DEFAULT_PORT = '8420';

export const HELP = `Usage: npm start -- [flags]

Runs the Website and canary operators, and keeps them busy until Ctrl-C.
With no flags, the cluster is in memory. Your current kubectl context is never used.

  --real             Use a throwaway etcd and kube-apiserver, which kubectl can reach
  --kubeconfig FILE  Use that file's cluster, in a new namespace that Ctrl-C deletes
  --port PORT        The dashboard's port on 127.0.0.1 (default ${DEFAULT_PORT})
  --help             Show this
`;

export interface Flags {
  readonly help: boolean;
  readonly real: boolean;
  readonly kubeconfig: string | undefined;
  readonly port: number;
}

/** Throws an error of one line for a wrong flag. */
export function parseFlags(args: string[]): Flags {
  const { help, real, kubeconfig, port } = parseArgs({
    args,
    options: {
      help: { type: 'boolean', short: 'h', default: false },
      real: { type: 'boolean', default: false },
      kubeconfig: { type: 'string' },
      port: { type: 'string', default: DEFAULT_PORT },
    },
  }).values;
  // An unset shell variable must not be taken to mean any cluster.
  if (kubeconfig === '') throw new Error('--kubeconfig needs a file');
  if (real && kubeconfig)
    throw new Error('--real and --kubeconfig each choose the cluster, so give only one');
  if (!/^[1-9]\d*$/.test(port) || Number(port) > 65_535) {
    throw new Error(`--port must be a number from 1 to 65535, not ${JSON.stringify(port)}`);
  }
  // npm runs a script in the package's root, and says here where it was called.
  const cwd = process.env.INIT_CWD ?? '.';
  return { help, real, kubeconfig: kubeconfig && resolve(cwd, kubeconfig), port: Number(port) };
}
