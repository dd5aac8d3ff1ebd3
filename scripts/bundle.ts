// Part of the build. Node takes longer to find and link 600 small modules than to run them, so ours are joined into
// chunks. Kysely has 260 more, so it is a development dependency and goes into the chunks too. Other packages stay as
// they are installed, and nothing is minified, so a stack trace reads like the source.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { catalogue } from "../src/lib/language.ts";
import { assetPath } from "../src/lib/package.ts";

const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).map((path) => join("src", path));
/** Each runs as a process or a thread, from `builtPath`. */
const programs = sources.filter((path) => /(job|-child|-thread)\.ts$/.test(path));

rmSync("dist/chunks", { recursive: true, force: true });
await build({
  entryPoints: ["src/index.ts", "src/bot.ts", "src/cli/main.ts", ...programs],
  outbase: "src",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  external: Object.keys(manifest.dependencies),
  format: "esm",
  platform: "node",
  target: "node20",
});

for (const path of sources.filter((one) => one.endsWith("phrases.ts"))) await import(pathToFileURL(path).href);
const phrases = assetPath("phrases.json");
mkdirSync(dirname(phrases), { recursive: true });
writeFileSync(phrases, JSON.stringify([...catalogue]));
