import { expect, type Page } from "@playwright/test";
import { utimes } from "node:fs/promises";
import { drop, fileOf, largeSize, onDisk, pick, sha256, type TestFile } from "./support/files";
import { button, expectHeading, markup, tabTo, test } from "./support/fixtures";
import { gatewayAlias, killGateway, savedOffset, startGateway, statusOf } from "./support/gateway";
import { inspect } from "./support/inspect";
import { underWay } from "./support/network";

async function expectReceipt(page: Page, file: TestFile) {
  await expectHeading(page, "We have received your file");
  await expect(page.locator("code")).toHaveText(sha256(file));
}

test("a dropped file is stored and gets a receipt that lasts", async ({ page, context, admin }) => {
  const file = fileOf(12_345, `${markup}.pdf`);
  const { doc, link } = await admin.request({ titel: markup, bestandsomvang: 12_345 });
  await page.goto(link.page);
  await expect(page.getByRole("definition")).toContainText([markup, "12.3 kB (12,345 bytes)"]);

  await drop(page, [file]);
  await expectReceipt(page, file);
  await admin.expectStored(doc, file.buffer);

  await page.reload();
  await expect(page.getByRole("definition")).toContainText([markup, file.name, "12,345 bytes"]);
  await inspect(page, "upload-receipt");
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page, "Copy SHA-256").click();
  await expect(page.getByRole("status")).toHaveText("Copied");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(sha256(file));
});

test("the page weighs under 60 KB", async ({ page, admin }) => {
  await page.goto((await admin.request()).link.page);
  await expectHeading(page, "Send us your file");
  const sizes = await page.evaluate(() =>
    performance.getEntries().flatMap((entry) => (entry as PerformanceResourceTiming).encodedBodySize ?? []),
  );
  expect(sizes.length).toBeGreaterThanOrEqual(3);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(60_000);
});

test("the keyboard is enough to pick, pause and resume", async ({ page, admin, network }) => {
  const file = fileOf(largeSize);
  const { doc, link } = await admin.request({ bestandsomvang: largeSize });
  await page.goto(link.page);
  await expectHeading(page, "Send us your file");
  await inspect(page, "upload-start");
  await network.slow();

  const chooser = page.waitForEvent("filechooser");
  await tabTo(page, "Choose a file");
  await page.keyboard.press("Enter");
  await (await chooser).setFiles(await onDisk(file));
  await underWay(page);
  await expect(page.getByText(/kB\/s · \d+ \w+ left/)).toBeVisible();
  await expect(page.getByRole("status")).toHaveText(/drawings.pdf: Uploading \d+%/);
  await inspect(page, "upload-sending");

  await tabTo(page, "Pause");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("status")).toContainText("Paused");
  const offset = await savedOffset(link);
  await inspect(page, "upload-paused");

  await network.fast();
  await page.keyboard.press("Enter");
  await expectReceipt(page, file);
  await expect(page.getByRole("heading", { level: 1 })).toBeFocused();
  network.expectResumedAt(offset);
  await admin.expectStored(doc, file.buffer);
});

test("after a reload the same file resumes", async ({ page, admin, network }) => {
  const file = fileOf(largeSize);
  const { doc, link } = await admin.request();
  await page.goto(link.page);
  await network.slow();
  await pick(page, file);
  await underWay(page);
  await button(page, "Pause").click();
  const offset = await savedOffset(link);

  // The file is now read the way Safari does, which must give the same fingerprint.
  await page.addInitScript(() => (Blob.prototype.stream = () => new ReadableStream()));
  await network.fast();
  await page.reload();
  await expect(page.getByText(/We have already received \d/)).toBeVisible();
  await inspect(page, "upload-partly-received");
  await pick(page, file);
  await expectReceipt(page, file);
  network.expectResumedAt(offset);
  await admin.expectStored(doc, file.buffer);
});

test("a file that differs in one byte alone starts from the beginning", async ({ page, admin, network }) => {
  const file = fileOf(largeSize);
  const pickWithSameTime = async () => {
    const path = await onDisk(file);
    await utimes(path, 1e9, 1e9);
    await pick(page, path);
  };
  const { doc, link } = await admin.request({ bestandsomvang: file.buffer.length });
  await page.goto(link.page);
  await network.slow();
  await pickWithSameTime();
  await underWay(page);
  await button(page, "Pause").click();
  const offset = await savedOffset(link);

  file.buffer.writeUInt8(file.buffer.readUInt8(offset - 1) ^ 1, offset - 1);
  await network.fast();
  await page.reload();
  await pickWithSameTime();
  await expectReceipt(page, file);
  await admin.expectStored(doc, file.buffer);
});

test("an upload carries on after going offline", async ({ page, admin, network }) => {
  const file = fileOf(largeSize);
  const { doc, link } = await admin.request({ bestandsomvang: largeSize });
  await page.goto(link.page);
  await network.slow();
  await pick(page, file);
  await underWay(page);

  await network.offline();
  await expect(page.getByRole("status")).toContainText("No connection");
  await inspect(page, "upload-offline");
  const offset = await savedOffset(link);
  await network.fast();
  await expectReceipt(page, file);
  network.expectResumedAt(offset);
  await admin.expectStored(doc, file.buffer);
});

test("an upload carries on after the gateway is killed and started", async ({ page, admin, network }) => {
  const file = fileOf(largeSize);
  const { doc, link } = await admin.request({ bestandsomvang: largeSize });
  await page.goto(link.page);
  await network.slow();
  await pick(page, file);
  await underWay(page);
  await button(page, "Pause").click();
  const offset = await savedOffset(link);
  await button(page, "Resume").click();
  await expect.poll(() => network.patches.length).toBe(2);

  await killGateway();
  try {
    await network.fast();
    await expect(page.getByRole("status")).toContainText("No connection");
  } finally {
    await startGateway();
  }
  await expectReceipt(page, file);
  expect(network.creations).toBe(1);
  network.expectResumedAt(offset);
  await admin.expectStored(doc, file.buffer);
});

test("a connection that hangs without an error is replaced", async ({ page, admin, network }) => {
  const file = fileOf(1000);
  const { doc, link } = await admin.request();
  await page.clock.install();
  await page.route("**/files/**", (route) =>
    route.request().method() === "PATCH" && network.patches.length === 1 ? undefined : route.continue(),
  );
  await page.goto(link.page);
  await pick(page, file);
  await expect.poll(() => network.patches).toEqual([0]);

  await page.clock.fastForward("00:46");
  await expectReceipt(page, file);
  await admin.expectStored(doc, file.buffer);
});

test("the page works over plain HTTP, under another name than the public URL's", async ({ page, admin }) => {
  const file = fileOf(1000);
  const { doc, link } = await admin.request();
  await page.goto(Object.assign(new URL(link.page), { hostname: gatewayAlias }).href);
  expect(await page.evaluate(() => isSecureContext)).toBe(false);
  await pick(page, file);
  await expectReceipt(page, file);
  await admin.expectStored(doc, file.buffer);
});

test("the same file goes to two documents", async ({ page, admin }) => {
  const file = fileOf(1000);
  for (const titel of ["First", "Second"]) {
    const { doc, link } = await admin.request({ titel });
    await page.goto(link.page);
    await expect(page.getByRole("definition").first()).toHaveText(titel);
    await pick(page, file);
    await expectReceipt(page, file);
    await admin.expectStored(doc, file.buffer);
  }
});

test("cancelling drops the bytes and leaves the link usable", async ({ page, admin, network }) => {
  const { doc, link } = await admin.request({ bestandsomvang: largeSize });
  await page.goto(link.page);
  await network.slow();
  await pick(page, fileOf(largeSize));
  await underWay(page);
  await button(page, "Cancel").click();
  await expect(page.getByText("The upload was cancelled")).toBeVisible();
  expect((await statusOf(link)).offset).toBe(0);

  const file = fileOf(largeSize);
  await network.fast();
  await pick(page, file);
  await expectReceipt(page, file);
  await admin.expectStored(doc, file.buffer);
});

test.describe("in a Dutch browser", () => {
  test.use({ locale: "nl-BE" });

  test("the page is Dutch until it is switched", async ({ page, admin }) => {
    await page.goto((await admin.request({ bestandsomvang: 1_500_000 })).link.page);
    await expectHeading(page, "Lever uw bestand aan");
    await expect(page.locator("html")).toHaveAttribute("lang", "nl");
    await pick(page, fileOf(10));
    await expect(page.getByRole("alert")).toContainText("we verwachten 1,5 MB (1.500.000 bytes)");
    await inspect(page, "upload-dutch");

    await button(page, "English").click();
    await expect(page.getByRole("alert")).toContainText("we expect 1.5 MB (1,500,000 bytes)");
    await page.reload();
    await expect(page).toHaveTitle("Send us your file");
    await expect(page.locator("html")).toHaveAttribute("lang", "en");
  });
});
