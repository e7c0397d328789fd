// The build replaces this module with one that holds the files themselves, so that they go wherever the code is bundled.

const BUNDLER = new URL('../../../../apps/dashboard/bundle.ts', import.meta.url);

type Files = ReadonlyMap<string, Uint8Array>;

/** In a checkout, the page is bundled when it is first asked for. */
export async function pageFiles(): Promise<Files> {
  const { bundleDashboard } = (await import(BUNDLER.href)) as { bundleDashboard: () => Promise<Files> };
  return bundleDashboard();
}
