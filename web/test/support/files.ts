import type { Page } from "@playwright/test";
import { createHash, randomBytes } from "node:crypto";

export interface TestFile {
  name: string;
  mimeType: string;
  buffer: Buffer;
}

/** Over a slow network, a file of this size is still under way when a test has done its checks. */
export const largeSize = 3_000_000;

export function fileOf(size: number, name = "drawings.pdf"): TestFile {
  return { name, mimeType: "application/pdf", buffer: randomBytes(size) };
}

export function sha256({ buffer }: TestFile): string {
  return createHash("sha256").update(buffer).digest("hex");
}

export function pick(page: Page, files: TestFile | TestFile[] | string): Promise<void> {
  return page.locator("input[type=file]").setInputFiles(files);
}

/** Drops small files on the page. */
export async function drop(page: Page, files: TestFile[]): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    (dropped) => {
      const transfer = new DataTransfer();
      for (const { name, type, bytes } of dropped) {
        transfer.items.add(new File([new Uint8Array(bytes)], name, { type }));
      }
      return transfer;
    },
    files.map(({ name, mimeType, buffer }) => ({ name, type: mimeType, bytes: [...buffer] })),
  );
  await page.locator(".dropzone").dispatchEvent("drop", { dataTransfer });
}
