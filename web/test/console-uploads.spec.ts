import { expect } from "@playwright/test";
import { openDocument, region, signIn } from "./support/console";
import { drop, fileOf, largeSize, pick } from "./support/files";
import { button, expectHeading, markup, test } from "./support/fixtures";
import { Client, savedOffset } from "./support/gateway";
import { inspect } from "./support/inspect";
import { Network, underWay } from "./support/network";

test("dropped files become documents", async ({ page, admin }) => {
  const files = [markup, "Plan", "Plan", "Survey", "Letter"].map((name, index) =>
    fileOf(1000 + index, `${name} ${admin.user}.pdf`),
  );
  await signIn(page, admin);
  await page.getByLabel("Organisation").fill("123456789");
  await drop(page, files);
  await expect(page.getByText("Enter a valid RSIN")).toBeVisible();
  await expect(region(page, "Your uploads")).toHaveCount(0);

  await page.getByLabel("Organisation").fill("1234.56.782");
  await drop(page, [...files, fileOf(0, "empty.txt")]);
  await expect(page.getByText("5 of 6 stored")).toBeVisible();
  await expect(page.getByText("This file is empty")).toBeVisible();
  await expect(page.getByRole("table")).toContainText(`${markup} ${admin.user}`);

  const docs = await admin.find(admin.user);
  expect(docs).toHaveLength(files.length);
  for (const doc of docs) {
    const file = files.find(({ buffer }) => buffer.length === doc.bestandsomvang);
    expect(doc).toMatchObject({ bestandsnaam: file?.name, bronorganisatie: "123456782", versie: 1 });
    await admin.expectStored(doc, file?.buffer ?? Buffer.of());
  }
});

test("a type from a Catalogi API gives a new document its level, and gets its name", async ({
  page,
  admin,
}) => {
  await signIn(page, admin);
  await page.getByLabel("Document type").selectOption("Another type…");
  await page.getByLabel("URL of the type").fill(process.env.SLUIS_TEST_SECRET_TYPE ?? "");
  await pick(page, fileOf(10, `${admin.user}.pdf`));
  await expect(page.getByRole("row").filter({ hasText: admin.user }).getByRole("cell")).toContainText([
    "Investigation",
    "Secret",
    "10 bytes",
  ]);
});

test("an upload outlasts the client token", async ({ page, admin, network }) => {
  const file = fileOf(largeSize, `${admin.user}.pdf`);
  await signIn(page, admin);
  await network.slow();
  await pick(page, file);
  await underWay(page);

  const authorization = `Bearer ${(await Client.of("admin", "-1h")).token}`;
  await page.route("**/documenten/**", (route) => route.continue({ headers: { authorization } }));
  await page.getByLabel("Order").selectOption("Title");
  await expect(page.getByRole("alert")).toContainText("Your token has expired");
  await network.fast();
  await expect(page.getByRole("status")).toContainText("Stored");

  await page.unrouteAll();
  await signIn(page, admin);
  await expect(page.getByText("1 of 1 stored")).toBeVisible();
  expect(await admin.find(admin.user)).toMatchObject([{ locked: false, bestandsomvang: largeSize }]);
});

test("three files go at a time, and a cancelled one leaves no document", async ({ page, admin, network }) => {
  const files = ["Facade", "Roof", "Cellar", "Garden"].map((name) =>
    fileOf(largeSize, `${name} ${admin.user}.pdf`),
  );
  await signIn(page, admin);
  await network.slow();
  await pick(page, [fileOf(0, "Notes.txt"), ...files]);
  await underWay(page, 3);
  await expect(page.getByText("Waiting its turn")).toHaveCount(1);

  await button(page, "Cancel Roof").click();
  await expect(region(page, "Your uploads").getByRole("listitem")).toHaveCount(4);
  await button(page, "Pause Cellar").click();
  await underWay(page, 2);
  await inspect(page, "console-queue");
  await network.fast();
  await button(page, "Resume Cellar").click();
  await expect(page.getByText("3 of 4 stored")).toBeVisible();
  const names = (await admin.find(admin.user)).map((doc) => doc.titel.split(" ")[0]);
  expect(names.toSorted()).toEqual(["Cellar", "Facade", "Garden"]);
});

test("after a reload a dropped file resumes in the same document", async ({ page, admin, network }) => {
  const file = fileOf(largeSize, `${admin.user}.pdf`);
  await signIn(page, admin);
  await network.slow();
  await pick(page, file);
  await underWay(page);

  page.on("dialog", (leaving) => leaving.accept());
  await page.reload();
  await network.fast();
  await pick(page, file);
  await expect(page.getByText("1 of 1 stored")).toBeVisible();
  network.expectResumedAt(1);
  const docs = await admin.find(admin.user);
  expect(docs).toHaveLength(1);
  await Promise.all(docs.map((doc) => admin.expectStored(doc, file.buffer)));
});

test("cancelling a new version leaves the document as it was", async ({ page, admin, network }) => {
  const content = fileOf(10).buffer;
  const doc = await admin.store(content);
  await openDocument(page, admin, doc);
  await network.slow();
  await pick(page, fileOf(largeSize));
  await underWay(page);
  await button(page, "Cancel").click();
  await expect(region(page, "Your uploads")).toHaveCount(0);
  expect((await admin.get(doc)).versie).toBe(1);
  await admin.expectStored(doc, content);
});

test("an open upload is watched undisturbed, and then forced to unlock", async ({ page, context, admin }) => {
  const content = fileOf(10).buffer;
  const doc = await admin.store(content, { titel: `Survey ${admin.user}` });
  const { lock } = await admin.call<{ lock: string }>("POST", `${doc.url}/lock`);
  await admin.call("PATCH", doc.url, { lock, inhoud: null, bestandsomvang: largeSize });
  const link = await admin.link(doc, lock);

  await signIn(page, admin);
  await page.getByRole("link", { name: "Open uploads" }).click();
  const row = page.getByRole("listitem").filter({ hasText: doc.titel });
  await expect(row).toContainText(`${admin.user} (admin)`);
  await expect(row).toContainText("0 bytes of 12 MB");

  const citizen = await context.newPage();
  const network = await Network.of(citizen);
  await citizen.goto(link.page);
  await network.slow();
  await pick(citizen, fileOf(largeSize));
  await underWay(citizen);
  await button(citizen, "Pause").click();
  await savedOffset(link);
  await button(citizen, "Resume").click();
  await expect(row).toContainText(/\d\s[kM]B of 12\sMB/);
  await inspect(page, "console-open-uploads");

  await row.getByRole("button", { name: "Force unlock" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText(`B that ${admin.user} (admin) has sent so far will be lost`);
  await expect(dialog.getByRole("button", { name: "Cancel" })).toBeFocused();
  await inspect(page, "console-force-unlock");
  expect(network.patches, "one request before the pause and one after").toHaveLength(2);

  await dialog.getByRole("button", { name: "Force unlock" }).click();
  await expect(row).toHaveCount(0);
  await network.fast();
  await expectHeading(citizen, "This request was withdrawn");
  await admin.expectStored(doc, content);
});
