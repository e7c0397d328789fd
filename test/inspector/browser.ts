import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { afterAll, onTestFinished } from 'vitest';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

export const hasChromium = executablePath !== undefined;

if (!hasChromium) {
  const problem = 'There is no chromium on PATH. Install it, as with `apt-get install chromium`.';
  if (process.env.CI) throw new Error(problem);
  const rule = '!'.repeat(100);
  process.stderr.write(`\n${rule}\nSKIPPED: every test of the dashboard.\n${problem}\n${rule}\n`);
}

let browser: Promise<Browser> | undefined;

afterAll(async () => (await browser)?.close());

/** A page of the browser that a test file shares. `requests` has every URL that it asked for; `faults`, its uncaught errors. */
export async function openPage(
  url: string,
  options?: BrowserContextOptions,
): Promise<{ page: Page; requests: string[]; faults: Error[] }> {
  const page = await (await (browser ??= chromium.launch({ executablePath }))).newPage(options);
  onTestFinished(() => page.close());
  const requests: string[] = [];
  const faults: Error[] = [];
  page
    .on('request', (request) => requests.push(request.url()))
    .on('pageerror', (error) => faults.push(error));
  await page.goto(url);
  return { page, requests, faults };
}
