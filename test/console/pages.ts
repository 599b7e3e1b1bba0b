import type { Browser, BrowserContextOptions } from "playwright-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { launchBrowser } from "../support/browser.js";

/** Call it at the top of a test file. A test fails if its page throws, breaks its policy or reaches another origin. */
export function usePages() {
  let browser: Promise<Browser> | undefined;
  afterAll(async () => (await browser)?.close());
  return async (url: string, options: BrowserContextOptions = {}) => {
    browser ??= launchBrowser();
    const context = await (await browser).newContext(options);
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults: unknown[] = [];
    page.on("pageerror", (error) => faults.push(error));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000 });
