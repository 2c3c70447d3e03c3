import { expect, type Page } from "@playwright/test";
import axe from "axe-core";
import { join } from "node:path";

const views = [
  { name: "dark", colorScheme: "dark", width: 360, height: 740 },
  { name: "light", colorScheme: "light", width: 1280, height: 720 },
] as const;

const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];

/** Holds what is on screen to WCAG 2.2 AA, on a dark phone and on a light desktop. */
export async function inspect(page: Page, state: string): Promise<void> {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const { name, colorScheme, width, height } of views) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme });

    const findings = await page.evaluate(async (runOnly) => {
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({
        runOnly,
        resultTypes: ["violations"],
        preload: false,
      });
      return {
        violations: violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        overflow: document.documentElement.scrollWidth - window.innerWidth,
      };
    }, tags);
    expect.soft(findings, `${state}, ${name}`).toEqual({ violations: [], overflow: 0 });

    const folder = process.env.SLUIS_SCREENSHOTS;
    if (folder) {
      await page.screenshot({ path: join(folder, `${state}-${name}.png`), fullPage: true, caret: "initial" });
    }
  }
}
