// Part of the build. The packages that hold these few files are 50 MB, so users get only the files and their notices.
import { cpSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const ASSETS = [
  ["dejavu-fonts-ttf", "ttf/DejaVuSans.ttf", "DejaVuSans.ttf"],
  ["dejavu-fonts-ttf", "LICENSE", "DejaVuSans.LICENSE"],
  // The folder has its own LICENSE.
  ["pdfjs-dist", "cmaps", "cmaps"],
] as const;

for (const [name, from, to] of ASSETS) {
  const folder = dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
  cpSync(join(folder, from), new URL(`../dist/assets/${to}`, import.meta.url), { recursive: true });
}
