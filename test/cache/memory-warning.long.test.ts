import { expect, it } from 'vitest';
import { loopbackPort } from '../production/scene.ts';
import { startScript } from '../support/process.ts';

// The young generation of a generated Deployment, and Node 24's own.
it.for([8, 64])(
  'names the kind that fills the heap in the log and in the metrics, with semi-spaces of %i MiB',
  async (semiSpace, test) => {
    const port = await loopbackPort();
    const operator = startScript(new URL('fixtures/large-cache.ts', import.meta.url), [port.address], {
      test,
      env: { NODE_OPTIONS: `--max-old-space-size=168 --max-semi-space-size=${semiSpace}` },
    });
    await operator.waitForOutput(
      /of a heap of 168 MiB.*The largest: ConfigMap \(80 objects, \d+ MiB\)\. Cache less with cached\(/,
    );

    const { body } = await port.get('/metrics');
    expect(body).toContain('kubeactor_cached_objects{kind="ConfigMap"} 80\n');
    const bytes = Number(/kubeactor_cached_bytes\{kind="ConfigMap"\} (\d+)/.exec(body)?.[1]);
    expect(bytes / (80 * 900_000)).toBeGreaterThanOrEqual(1);
    expect(bytes / (80 * 900_000)).toBeLessThan(2);
  },
);
