import { expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { pick } from "./support/files";
import { expectHeading, test } from "./support/fixtures";

// test/bench/browser makes the file, and reads the samples that this leaves beside it.
const path = process.env.SLUIS_BENCH_FILE ?? "";

test("one large file", async ({ page, browser, admin }) => {
  const session = await browser.newBrowserCDPSession();
  async function residentMiB(types: RegExp): Promise<number> {
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    const ids = processInfo.filter(({ type }) => types.test(type)).map(({ id }) => id);
    const kibibytes = execFileSync("ps", ["-o", "rss=", "-p", ids.join()], { encoding: "utf8" });
    return (kibibytes.match(/\d+/g) ?? []).reduce((sum, each) => sum + Number(each) / 1024, 0);
  }

  await page.goto((await admin.request({ bestandsomvang: statSync(path).size })).link.page);
  await expectHeading(page, "Send us your file");

  const samples: object[] = [];
  const start = performance.now();
  async function sample(phase: string, done: number) {
    const seconds = (performance.now() - start) / 1000;
    samples.push({
      phase,
      done,
      seconds,
      tab: await residentMiB(/renderer/),
      browser: await residentMiB(/./),
    });
  }

  await sample("idle", 0);
  await pick(page, path);
  await expect(page.getByRole("progressbar")).toBeVisible();
  for (;;) {
    const progress = await page.evaluate(() => {
      const bar = document.querySelector("progress");
      return bar && { reading: bar.closest(".reading") !== null, done: bar.position };
    });
    if (!progress) break;
    await sample(progress.reading ? "reading" : "sending", progress.done);
    await setTimeout(200);
  }

  await expectHeading(page, "We have received your file");
  writeFileSync(`${path}.json`, JSON.stringify({ sha256: await page.locator("code").innerText(), samples }));
});
