import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);

export const PACKAGE: { name: string; version: string; description: string } = require("threadling/package.json");

/** Found by the package's name, since the build moves code between files. */
export const PACKAGE_ROOT = dirname(require.resolve("threadling/package.json"));

/**
 * The built file of a module that runs as a process or a thread, by its path in src/. Plain Node can run that file,
 * also while tests run the source. scripts/bundle.ts builds one for each name with such an ending.
 */
export const builtPath = (module: `${string}${"job" | "-child" | "-thread"}.ts`): string =>
  join(PACKAGE_ROOT, "dist", module.replace(/\.ts$/, ".js"));

/** What the build copies or generates. */
export const assetPath = (
  name:
    | "DejaVuSans.ttf"
    | "cmaps"
    | `${"pdfium" | "docx" | "typst" | "fonts"}/${string}`
    | "browser-tools.json"
    | "phrases.json",
): string => join(PACKAGE_ROOT, "dist/assets", name);
