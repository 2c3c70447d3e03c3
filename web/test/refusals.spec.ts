import { expect } from "@playwright/test";
import { appendFile, truncate } from "node:fs/promises";
import { drop, fileOf, largeSize, onDisk, pick } from "./support/files";
import { button, expectHeading, test } from "./support/fixtures";
import { gateway, statusOf, untilExpired } from "./support/gateway";
import { inspect } from "./support/inspect";
import { underWay } from "./support/network";

test("a file that cannot be right is refused before anything is sent", async ({ page, admin, network }) => {
  await page.goto((await admin.request({ bestandsomvang: 2000 })).link.page);
  const alert = page.getByRole("alert");

  await pick(page, fileOf(2001));
  await expect(alert).toContainText("it is 2 kB (2,001 bytes) and we expect 2 kB (2,000 bytes)");
  await pick(page, fileOf(0));
  await expect(alert).toContainText("This file is empty");
  await drop(page, [fileOf(2000), fileOf(2000)]);
  await expect(alert).toContainText("This link takes one file");
  expect(network.creations).toBe(0);
});

test("a file over the limit is too large", async ({ page, admin, network }) => {
  const { link } = await admin.request();
  const path = await onDisk(fileOf(0));
  await truncate(path, (await statusOf(link)).maxSize + 1);
  await page.goto(link.page);
  await pick(page, path);
  await expect(page.getByRole("alert")).toContainText("the limit is 50 MB");
  await inspect(page, "upload-too-large");
  expect(network.creations).toBe(0);
});

test("a full quota says to try later", async ({ page, admin }) => {
  const { link } = await admin.request();
  await Promise.all([
    admin.create({ bestandsomvang: 50_000_000 }),
    admin.create({ bestandsomvang: 50_000_000 }),
  ]);
  await page.goto(link.page);
  await pick(page, fileOf(10));
  await expect(page.getByRole("alert")).toContainText("Too many uploads are open");
});

test("a file that changes on disk is not sent", async ({ page, admin, network }) => {
  const path = await onDisk(fileOf(largeSize));
  const { doc, link } = await admin.request();
  await page.goto(link.page);
  await network.slow();
  await pick(page, path);
  await underWay(page);
  await button(page, "Pause").click();

  await appendFile(path, "more");
  await network.fast();
  await button(page, "Resume").click();
  await expect(page.getByRole("alert")).toContainText("This file cannot be read");
  expect((await admin.get(doc)).inhoud).toBeNull();
});

test("an expired link says to ask for a new one", async ({ page, admin }) => {
  const { doc, lock } = await admin.request();
  const link = await admin.link(doc, lock, 1);
  await untilExpired(link);
  await page.goto(link.page);
  await expectHeading(page, "This link has expired");
  await inspect(page, "upload-expired");
});

test("a lock that is revoked during an upload ends it", async ({ page, admin, network }) => {
  const { doc, link } = await admin.request({ bestandsomvang: largeSize });
  await page.goto(link.page);
  await network.slow();
  await pick(page, fileOf(largeSize));
  await underWay(page);

  await admin.call("POST", `${doc.url}/unlock`);
  await network.fast();
  await expectHeading(page, "This request was withdrawn");
  await inspect(page, "upload-revoked");
  expect((await admin.get(doc)).inhoud).toBeNull();
});

test("a link that was cut short or mangled does not work", async ({ page, admin }) => {
  const { link } = await admin.request();
  for (const address of [link.page.slice(0, -9), `${link.page}…`, `${gateway.url}/upload`]) {
    await page.goto("about:blank");
    await page.goto(address);
    await expectHeading(page, "This link does not work");
  }
});

test("a page that cannot reach the gateway keeps trying", async ({ page, admin }) => {
  await page.route("**/upload-tokens/current", (route) => route.abort());
  await page.goto((await admin.request()).link.page);
  await expectHeading(page, "The service cannot be reached");
  await page.unrouteAll();
  await expectHeading(page, "Send us your file");
});
