import { expect } from "@playwright/test";
import { build } from "esbuild";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { UploadToken } from "../src/console/model";
import { fileOf, largeSize, onDisk, pick } from "./support/files";
import { test } from "./support/fixtures";
import { savedOffset, untilExpired } from "./support/gateway";

const web = join(import.meta.dirname, "..");

/** Bundles the manual's code blocks, each of which names its file on its first line, into a small page. */
async function bundleFromManual(entry: string): Promise<string> {
  const manual = await readFile(join(web, "..", "docs", "browsers.md"), "utf8");
  for (const [, name = "", code = ""] of manual.matchAll(/```js\n\/\/ (\S+)\n(.*?)```/gs)) {
    await writeFile(test.info().outputPath(name), code);
  }
  const { outputFiles } = await build({
    stdin: {
      resolveDir: test.info().outputDir,
      contents: `
        import { upload } from "./${entry}";
        const [input, progress] = document.body.children;
        input.onchange = () =>
          upload(input.files[0], (sent) => (progress.textContent = sent)).then(() => (document.title = "stored"));`,
    },
    nodePaths: [join(web, "node_modules")],
    bundle: true,
    write: false,
  });
  return outputFiles[0]?.text ?? "";
}

/** Someone's own site, on another origin than the gateway. */
async function startSite(script: string, issueToken: () => Promise<UploadToken>) {
  const server = createServer(async ({ url }, response) => {
    if (url === "/upload-token") response.end(JSON.stringify(await issueToken()));
    else if (url === "/site.js") response.end(script);
    else
      response.end(
        `<!doctype html><meta charset=utf-8><input type=file><p>0</p><script src=site.js></script>`,
      );
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

for (const entry of ["with-tus.js", "with-uppy.js"]) {
  test(`the manual's ${entry} survives an expired token and a reload`, async ({ page, admin, network }) => {
    const file = fileOf(largeSize);
    const path = await onDisk(file);
    const { doc, lock, link: watcher } = await admin.request();
    const issued: UploadToken[] = [];
    const site = await startSite(await bundleFromManual(entry), async () => {
      const token = await admin.link(doc, lock, network.patches.length === 0 ? 2 : 3600);
      issued.push(token);
      return token;
    });
    const sentPast = (bytes: number) =>
      expect.poll(async () => Number(await page.locator("p").innerText())).toBeGreaterThan(bytes);

    await page.goto(site);
    await network.slow();
    await pick(page, path);
    await sentPast(40_000);
    await Promise.all(issued.map(untilExpired));
    const expired = issued.length;

    await network.offline();
    const offset = await savedOffset(watcher);
    await network.slow();
    await expect.poll(() => network.patches.at(-1)).toBeGreaterThanOrEqual(offset);
    expect(issued.length).toBeGreaterThan(expired);

    await page.reload();
    await network.fast();
    await pick(page, path);
    await expect(page).toHaveTitle("stored");
    network.expectResumedAt(offset);
    await admin.expectStored(doc, file.buffer);
  });
}
