// Part of the build. The packages that hold these few files are 50 MB, so users get only the files and their notices.
import { cpSync } from "node:fs";

const ASSETS = [
  ["dejavu-fonts-ttf", "ttf/DejaVuSans.ttf", "DejaVuSans.ttf"],
  ["dejavu-fonts-ttf", "LICENSE", "DejaVuSans.LICENSE"],
  // The folder has its own LICENSE.
  ["pdfjs-dist", "cmaps", "cmaps"],
  ["@embedpdf/pdfium", "dist/index.js", "pdfium/index.mjs"],
  ["@embedpdf/pdfium", "dist/pdfium.wasm", "pdfium/pdfium.wasm"],
  ["@embedpdf/pdfium", "LICENSE", "pdfium/LICENSE"],
  ["@embedpdf/pdfium", "LICENSE.pdfium", "pdfium/LICENSE.pdfium"],
] as const;

for (const [name, from, to] of ASSETS) {
  const source = new URL(`../node_modules/${name}/${from}`, import.meta.url);
  cpSync(source, new URL(`../dist/assets/${to}`, import.meta.url), { recursive: true });
}
