import { expect } from "@playwright/test";
import { openDocument, region, signIn } from "./support/console";
import { fileOf } from "./support/files";
import { button, expectHeading, test } from "./support/fixtures";
import { Client, gateway } from "./support/gateway";
import { inspect } from "./support/inspect";

test("a sign-in link leaves its token in no URL and no lasting storage", async ({ page, context, admin }) => {
  const urls: string[] = [];
  page.on("request", (request) => urls.push(request.url().replace(/#.*/, "")));
  await signIn(page, admin);
  await page.reload();
  await expect(page.getByRole("banner")).toContainText(admin.user);
  expect(JSON.stringify([page.url(), urls, await context.storageState()])).not.toContain(admin.token);

  await Promise.all([page.waitForEvent("load"), button(page, "Sign out").click()]);
  await expectHeading(page, "Sign in");
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

test("the form takes a token as it is pasted, and says what is wrong with one", async ({ page, admin }) => {
  const submit = async (token: string) => {
    await page.getByLabel("Client token").fill(token);
    await page.keyboard.press("Enter");
  };
  await page.goto(gateway.url);
  await submit(admin.token.slice(0, -5));
  await expect(page.getByRole("alert")).toContainText("This token is not valid");
  await submit((await Client.of("admin", "-1h")).token);
  await expect(page.getByRole("alert")).toContainText("Your token has expired");
  await inspect(page, "console-sign-in");

  await submit(` "Bearer ${admin.token}" `);
  await expectHeading(page, "Documents");
});

test("a reader is offered no change, and sees nothing above its level", async ({ page, admin }) => {
  const content = fileOf(10).buffer;
  const visible = await admin.store(content, { titel: `Open ${admin.user}` });
  await admin.store(content, { titel: `Secret ${admin.user}`, vertrouwelijkheidaanduiding: "geheim" });

  await openDocument(page, await Client.of("reader"), visible);
  await expect(page.getByRole("main").getByRole("button")).toHaveText([/Download/, /Copy/, /Copy/, ""]);
  await expect(region(page, "Audit trail")).toHaveCount(0);

  await page.goto(`${gateway.url}/#/?q=${admin.user}`);
  await expect(page.getByRole("table").getByRole("link")).toHaveText([visible.titel]);
  await expect(region(page, "Add documents")).toHaveCount(0);
  await expect(button(page, "Request a file")).toHaveCount(0);
});

test("a clerk is offered only its own type and levels", async ({ page }) => {
  await signIn(page, await Client.of("clerk"));
  await expect(page.getByLabel("Document type").getByRole("option")).toHaveText(["Besluit"]);
  await expect(page.getByLabel("Confidentiality").getByRole("option")).toHaveText([
    "Public",
    "Limited public",
  ]);
  await expect(page.getByText("No documents yet")).toBeVisible();
  await inspect(page, "console-empty");

  await page.getByRole("link", { name: "Open uploads" }).click();
  await expect(page.getByText("No uploads are open")).toBeVisible();
  await inspect(page, "console-no-uploads");
});

test("a document that is not there says so", async ({ page, admin }) => {
  await signIn(page, admin);
  await page.goto(`${gateway.url}/#/documents/${crypto.randomUUID()}`);
  await expect(page.getByRole("alert")).toContainText("does not exist");
  await inspect(page, "console-not-found");
});
