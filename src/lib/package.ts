import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

export const PACKAGE: { name: string; version: string; description: string } = createRequire(import.meta.url)(
  "../../package.json",
);

/** src/ or dist/, whichever is running. */
const RUNNING = new URL("../", import.meta.url).href;
const BUILT = new URL("../../dist/", import.meta.url);

/** The built file of one of our modules. A plain Node process can run it, also while tests run the source. */
export const builtPath = ({ href }: URL): string =>
  fileURLToPath(new URL(href.slice(RUNNING.length).replace(/\.ts$/, ".js"), BUILT));

/** What scripts/assets.ts copies during the build. */
export const assetPath = (
  name: "DejaVuSans.ttf" | "cmaps" | `${"pdfium" | "docx" | "typst" | "fonts"}/${string}` | "browser-tools.json",
): string => fileURLToPath(new URL(`assets/${name}`, BUILT));
