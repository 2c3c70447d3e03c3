import { test as base, expect, type Page } from "@playwright/test";
import { Client, gateway, gatewayAlias, plugInBrowser } from "./gateway";
import { Network } from "./network";

export const test = base.extend<{ admin: Client; network: Network }>({
  // Whatever else a test checks, its page must not throw, break the policy or call another host.
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(`${error}`));
    page.on("console", (message) => {
      if (/Content.Security.Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    page.on("request", (request) => {
      const { hostname } = new URL(request.url());
      if (![new URL(gateway.url).hostname, gatewayAlias].includes(hostname))
        faults.push(`request to ${hostname}`);
    });
    await use(page);
    await plugInBrowser();
    expect(faults).toEqual([]);
  },
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  admin: async ({}, use) => use(await Client.of("admin")),
  network: async ({ page }, use) => use(await Network.of(page)),
});

/** Markup that would show as an image, or throw, if it were not kept as text. */
export const markup = `<img src=x onerror="throw 1"> & 'co'`;

export function button(page: Page, name: string | RegExp) {
  return page.getByRole("button", { name });
}

export async function expectHeading(page: Page, text: string): Promise<void> {
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(text);
}

/** Presses Tab until the named control has the focus. */
export async function tabTo(page: Page, name: string): Promise<void> {
  const target = button(page, name).or(page.getByRole("link", { name })).first();
  await expect(async () => {
    await page.keyboard.press("Tab");
    expect(await target.evaluate((element) => element === document.activeElement)).toBe(true);
  }).toPass({ intervals: [0], timeout: 30_000 });
}
