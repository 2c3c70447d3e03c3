import { expect, type Locator, type Page } from "@playwright/test";
import { readFile } from "node:fs/promises";
import { idOf, type Doc } from "../../src/console/model";
import { expectHeading } from "./fixtures";
import { gateway, type Client } from "./gateway";

export async function signIn(page: Page, client: Client): Promise<void> {
  await page.goto(`${gateway.url}/#token=${client.token}`);
  await expectHeading(page, "Documents");
}

export async function openDocument(page: Page, client: Client, doc: Doc): Promise<void> {
  await signIn(page, client);
  await page.goto(`${gateway.url}/#/documents/${idOf(doc.url)}`);
  await expectHeading(page, doc.titel);
}

export async function expectDownload(control: Locator, name: string, content: Buffer): Promise<void> {
  const [download] = await Promise.all([control.page().waitForEvent("download"), control.click()]);
  expect(download.suggestedFilename()).toBe(name);
  expect((await readFile(await download.path())).equals(content), "the downloaded bytes").toBe(true);
}

export function region(page: Page, name: string): Locator {
  return page.getByRole("region", { name });
}
