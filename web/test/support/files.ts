import { test, type Page } from "@playwright/test";
import { createHash, randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";

export interface TestFile {
  name: string;

  buffer: Buffer;
}

/** Over a slow network, a file of this size is still under way when a test has done its checks. */
export const largeSize = 12_000_000;

export function fileOf(size: number, name = "drawings.pdf"): TestFile {
  return { name, buffer: randomBytes(size) };
}

export function sha256({ buffer }: TestFile): string {
  return createHash("sha256").update(buffer).digest("hex");
}

/** Writes the file into the test's own folder, and returns its path. */
export async function onDisk({ name, buffer }: TestFile): Promise<string> {
  const path = test.info().outputPath(name);
  await writeFile(path, buffer);
  return path;
}

/** Picks files, or the path of one that must stay untouched on disk. */
export async function pick(page: Page, files: TestFile | TestFile[] | string): Promise<void> {
  const paths = typeof files === "string" ? files : await Promise.all([files].flat().map(onDisk));
  await page.locator("input[type=file]").setInputFiles(paths);
}

/** Drops small files on the page. */
export async function drop(page: Page, files: TestFile[]): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    (dropped) => {
      const transfer = new DataTransfer();
      for (const { name, bytes } of dropped) {
        transfer.items.add(new File([new Uint8Array(bytes)], name));
      }
      return transfer;
    },
    files.map(({ name, buffer }) => ({ name, bytes: [...buffer] })),
  );
  await page.locator(".dropzone").dispatchEvent("drop", { dataTransfer });
}
