import { defineConfig } from "@playwright/test";

// The Go package test/browser starts a gateway and then runs these tests against it.
export default defineConfig({
  testDir: "test",
  outputDir: process.env.SLUIS_TEST_OUTPUT,
  projects: [
    { name: "pages", testMatch: "*.spec.ts" },
    { name: "bench", testMatch: "*.bench.ts", timeout: 0 },
  ],
  workers: 1, // Some tests restart the gateway.
  reporter: "list",
  forbidOnly: true,
  maxFailures: 3,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    locale: "en-GB",
    launchOptions: {
      executablePath: process.env.SLUIS_CHROMIUM,
      args: [`--host-resolver-rules=${process.env.SLUIS_TEST_RESOLVER}`],
    },
  },
});
