import { expect } from "@playwright/test";
import { expectDownload, openDocument, region, signIn } from "./support/console";
import { fileOf, pick, sha256 } from "./support/files";
import { button, expectHeading, markup, tabTo, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

test("documents can be searched, filtered and paged", async ({ page, admin }) => {
  const content = fileOf(10).buffer;
  const title = (number: number) => `Minutes ${admin.user} ${`${number}`.padStart(2, "0")}`;
  for (let number = 1; number <= 26; number++) await admin.store(content, { titel: title(number) });
  const locked = await admin.create({ titel: title(27), bestandsomvang: 10 });
  const titles = page.getByRole("table").getByRole("link");

  await signIn(page, admin);
  await page.getByRole("searchbox").fill(` minutes ${admin.user.toUpperCase()} `);
  await page.keyboard.press("Enter");
  await expect(region(page, "Documents").last().getByRole("status")).toHaveText("27 documents");
  await expect(titles.first()).toHaveText(title(27));
  await page.getByRole("link", { name: "Next" }).click();
  await expect(titles).toHaveText([title(2), title(1)]);
  await inspect(page, "console-last-page");

  await page.getByLabel("Locked").selectOption("Yes");
  await expect(titles).toHaveText([title(27)]);
  await page.getByLabel("Search in").selectOption("Identifier");
  await expect(page.getByText("No documents found")).toBeVisible();
  await page.getByRole("searchbox").fill(locked.identificatie);
  await page.keyboard.press("Enter");
  await titles.click();
  await expectHeading(page, title(27));
  await page.goBack();
  await expect(page.getByRole("searchbox")).toHaveValue(locked.identificatie);
});

test("a new version is added, and each version downloads with its own bytes", async ({ page, admin }) => {
  const [first, second] = [fileOf(1000), fileOf(200_000, "drawings, revised €.pdf")];
  const doc = await admin.store(first.buffer, {
    beschrijving: "Floor plans and elevations",
    status: "definitief",
  });
  await openDocument(page, admin, doc);
  await expect(page.getByText(sha256(first))).toBeVisible();

  await pick(page, second);
  await expect(page.getByText(sha256(second))).toBeVisible();
  await expect(region(page, "Audit trail").getByRole("listitem")).toContainText([/updated/, /created/]);
  await admin.expectStored(doc, second.buffer);
  await inspect(page, "console-document");
  await expectDownload(button(page, /^Download$/), second.name, second.buffer);
  await expectDownload(button(page, "Download version 1"), first.name, first.buffer);
});

test("details are edited with the keyboard, and markup stays text", async ({ page, admin }) => {
  const content = fileOf(10).buffer;
  const doc = await admin.store(content, { ontvangstdatum: "2026-03-01" });
  await openDocument(page, admin, doc);
  await tabTo(page, "Edit details");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Title")).toBeFocused();
  await page.getByLabel("Title").fill(markup);
  await page.getByLabel("Keywords").fill("permit, , roof ");

  await page.getByLabel("Status").selectOption("Draft");
  await button(page, "Save").press("Enter");
  await expect(page.getByRole("alert")).toContainText("Status: A received document cannot be a draft");
  expect(await admin.get(doc)).toMatchObject({ locked: false, versie: 1 });
  await inspect(page, "console-edit");

  await page.getByLabel("Status").selectOption("Final");
  await button(page, "Save").press("Enter");
  await expectHeading(page, markup);
  await expect(button(page, "Edit details")).toBeFocused();
  await expect(region(page, "Audit trail")).toContainText(`Title: ${doc.titel} → ${markup}`);
  expect(await admin.get(doc)).toMatchObject({ trefwoorden: ["permit", "roof"], status: "definitief" });
  await admin.expectStored(doc, content);
});

test("a requested file arrives in a new document", async ({ page, context, admin }) => {
  const file = fileOf(5000, "passport.pdf");
  const title = `Proof of identity ${admin.user}`;
  await signIn(page, admin);
  await button(page, "Request a file").click();
  await page.getByRole("dialog").getByLabel("Title").fill(title);
  await inspect(page, "console-request");
  await button(page, "Make link").click();
  const link = await page.getByRole("dialog").locator("code").innerText();
  await inspect(page, "console-link");
  await button(page, "Done").click();
  await page.getByRole("link", { name: title }).click();
  await expect(page.getByText("It is waiting for a file")).toBeVisible();

  const citizen = await context.newPage();
  await citizen.goto(link);
  await pick(citizen, file);
  await expectHeading(citizen, "We have received your file");
  await citizen.close();
  await expectDownload(button(page, /^Download$/), file.name, file.buffer);
});

test("releasing a document withdraws its request", async ({ page, admin }) => {
  const content = fileOf(10).buffer;
  const doc = await admin.store(content);
  await openDocument(page, admin, doc);
  await button(page, "Request a file").click();
  await button(page, "Make link").click();
  const link = await page.getByRole("dialog").locator("code").innerText();
  await page.reload();
  await expect(button(page, "Release")).toBeVisible();
  await inspect(page, "console-locked");

  await button(page, "Release").click();
  await expect(page.getByRole("status")).toHaveText("The document was unlocked.");
  await admin.expectStored(doc, content);
  await page.goto(link);
  await expectHeading(page, "This request was withdrawn");
});
