// Bundles the pages into dist/bundle, which the Go package in this folder embeds.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const root = import.meta.dirname;
const out = join(root, "dist", "bundle");
const pages = ["console", "upload"];

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: [
    ...pages.map((page) => ({ in: `src/${page}/main.tsx`, out: page })),
    { in: "src/shared/icon.svg", out: "icon" },
  ],
  entryNames: "[name]-[hash]",
  loader: { ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome118", "firefox118", "safari17"],
  outdir: out,
  write: false,
});

function asset(name, extension) {
  const files = outputFiles.map((file) => basename(file.path));
  return `assets/${files.find((file) => file.startsWith(`${name}-`) && file.endsWith(extension))}`;
}

async function store(path, contents) {
  await writeFile(join(out, path), contents);
  await writeFile(join(out, `${path}.gz`), gzipSync(contents, { level: 9 }));
}

await rm(out, { recursive: true, force: true });
await mkdir(join(out, "assets"), { recursive: true });

const template = await readFile(join(root, "src", "shared", "page.html"), "utf8");
await Promise.all([
  ...outputFiles.map((file) => store(`assets/${basename(file.path)}`, file.contents)),
  ...pages.map((page) =>
    store(
      `${page}.html`,
      template
        .replace("{icon}", asset("icon", ".svg"))
        .replace("{style}", asset(page, ".css"))
        .replace("{script}", asset(page, ".js")),
    ),
  ),
]);
