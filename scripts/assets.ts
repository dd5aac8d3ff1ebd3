// Part of the build. The packages that hold these few files are 300 MB, so users get only the files and their notices.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";

const TYPST = "@myriaddreamin/typst-ts-web-compiler";
const ASSETS = [
  ["dejavu-fonts-ttf", "ttf/DejaVuSans.ttf", "DejaVuSans.ttf"],
  ["dejavu-fonts-ttf", "LICENSE", "DejaVuSans.LICENSE"],
  // The folder has its own LICENSE.
  ["pdfjs-dist", "cmaps", "cmaps"],
  ["@embedpdf/pdfium", "dist/index.js", "pdfium/index.mjs"],
  ["@embedpdf/pdfium", "dist/pdfium.wasm", "pdfium/pdfium.wasm"],
  ["@embedpdf/pdfium", "LICENSE", "pdfium/LICENSE"],
  ["@embedpdf/pdfium", "LICENSE.pdfium", "pdfium/LICENSE.pdfium"],
  ["docx", "dist/index.mjs", "docx/index.mjs"],
  ["docx", "LICENSE", "docx/LICENSE"],
  // Its code is in the chunks.
  ["kysely", "LICENSE", "kysely.LICENSE"],
  ["dejavu-fonts-ttf", "LICENSE", "fonts/DejaVu.LICENSE"],
  [TYPST, "pkg/typst_ts_web_compiler.mjs", "typst/index.mjs"],
  // This names its authors and its licence, Apache 2.0, whose text the package lacks.
  [TYPST, "package.json", "typst/NOTICE"],
  ["pdfjs-dist", "LICENSE", "typst/LICENSE"],
] as const;

const BOTH = ["400Regular", "700Bold"];
/** The fonts of PDF reports, with their styles. */
const NOTO = {
  "Noto Sans": [...BOTH, "400Regular_Italic", "700Bold_Italic"],
  "Noto Sans Arabic": BOTH,
  "Noto Sans Hebrew": BOTH,
  "Noto Sans Thai": BOTH,
  "Noto Sans Devanagari": BOTH,
  "Noto Sans SC": ["400Regular"],
  "Noto Sans JP": ["400Regular"],
  "Noto Sans KR": ["400Regular"],
  "Noto Emoji": ["400Regular"],
};

const installed = (path: string) => new URL(`../node_modules/${path}`, import.meta.url);
const asset = (path: string) => new URL(`../dist/assets/${path}`, import.meta.url);
const pack = (from: string, to: string) => writeFileSync(asset(`${to}.gz`), gzipSync(readFileSync(installed(from))));
const packFont = (path: string) => pack(path, `fonts/${basename(path)}`);

for (const [name, from, to] of ASSETS) cpSync(installed(`${name}/${from}`), asset(to), { recursive: true });
pack(`${TYPST}/pkg/typst_ts_web_compiler_bg.wasm`, "typst/compiler.wasm");
for (const name of ["DejaVuSans", "DejaVuSansMono"]) packFont(`dejavu-fonts-ttf/ttf/${name}.ttf`);
for (const [family, styles] of Object.entries(NOTO)) {
  const [folder, name] = [
    `@expo-google-fonts/${family.toLowerCase().replaceAll(" ", "-")}`,
    family.replaceAll(" ", ""),
  ];
  cpSync(installed(`${folder}/LICENSE_FONT`), asset(`fonts/${name}.LICENSE`));
  for (const style of styles) packFont(`${folder}/${style}/${name}_${style}.ttf`);
}
