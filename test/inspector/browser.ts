import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from 'playwright-core';
import { afterAll, expect, onTestFinished, type TestContext } from 'vitest';
import { eventually } from '../support/eventually.ts';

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

/** A page of the browser that a test file shares. `requests` has every URL that it asked for; `faults`, its uncaught errors. A concurrent test must give `test`. */
export async function openPage(
  url: string,
  options?: BrowserContextOptions,
  test: Pick<TestContext, 'onTestFinished'> = { onTestFinished },
): Promise<{ page: Page; requests: string[]; faults: Error[] }> {
  const page = await (await (browser ??= chromium.launch({ executablePath }))).newPage(options);
  test.onTestFinished(() => page.close());
  const requests: string[] = [];
  const faults: Error[] = [];
  page
    .on('request', (request) => requests.push(request.url()))
    .on('pageerror', (error) => faults.push(error));
  await page.goto(url);
  return { page, requests, faults };
}

export const card = (page: Page, name: string): Locator => page.getByRole('region', { name, exact: true });

/** Waits until an element, or the card of that name, has the text. */
export function says(page: Page, where: string | Locator, text: string | RegExp): Promise<void> {
  const element = typeof where === 'string' ? card(page, where) : where;
  return eventually(async () => expect(await element.innerText()).toMatch(text));
}

export const stateIn = (page: Page, chart: string, path: string): Locator =>
  card(page, chart).locator(`[data-state=${JSON.stringify(path)}]`);

export const lit = (page: Page, chart: string, path: string): Promise<void> =>
  stateIn(page, chart, path).and(page.locator('[data-active="true"]')).waitFor();

/** Waits until the header gives this word for how fresh the page is. */
export const statusIs = (page: Page, status: string): Promise<void> =>
  says(page, page.getByRole('status'), new RegExp(`^${status}$`));

/** Whether all of an element is on the screen. */
export async function isInSight(page: Page, element: Locator): Promise<boolean> {
  const [box, screen] = [await element.boundingBox(), page.viewportSize()];
  if (!box || !screen) return false;
  return box.x >= 0 && box.y >= 0 && box.x + box.width <= screen.width && box.y + box.height <= screen.height;
}
