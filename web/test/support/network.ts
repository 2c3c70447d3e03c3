import { expect, type CDPSession, type Page } from "@playwright/test";
import { plugInBrowser, unplugBrowser } from "./gateway";

/** Slows or cuts a page's network, and records its tus requests. */
export class Network {
  /** The Upload-Offset of each PATCH. */
  readonly patches: number[] = [];
  creations = 0;

  private constructor(private readonly session: CDPSession) {}

  static async of(page: Page): Promise<Network> {
    const network = new Network(await page.context().newCDPSession(page));
    await network.session.send("Network.enable");
    page.on("request", (request) => {
      if (!request.url().includes("/files/")) return;
      if (request.method() === "POST") network.creations++;
      if (request.method() === "PATCH") network.patches.push(Number(request.headers()["upload-offset"]));
    });
    return network;
  }

  slow() {
    return this.emulate(false, 150_000);
  }

  fast() {
    return this.emulate(false, -1);
  }

  offline() {
    return this.emulate(true, -1);
  }

  /** Checks that the file was begun once, and that the last request skipped the saved bytes. */
  expectResumedAt(offset: number): void {
    expect(this.patches.filter((start) => start === 0)).toHaveLength(1);
    expect(this.patches.at(-1)).toBeGreaterThanOrEqual(offset);
  }

  private async emulate(offline: boolean, uploadThroughput: number): Promise<void> {
    await (offline ? unplugBrowser() : plugInBrowser());
    const conditions = { offline, uploadThroughput, downloadThroughput: -1, latency: 0 };
    await this.session.send("Network.emulateNetworkConditions", conditions);
  }
}

/** Waits until every upload on the page has sent some bytes. */
export async function underWay(page: Page, uploads = 1): Promise<void> {
  const started = () =>
    page
      .locator(".transfer.sending progress")
      .evaluateAll((bars: HTMLProgressElement[]) => bars.filter((bar) => bar.value > 40_000).length);
  await expect.poll(started, { intervals: [50] }).toBe(uploads);
}
