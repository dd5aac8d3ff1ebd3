// The fonts of a PDF. They come with the package, so a report looks the same on every machine.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { assetPath } from "../../../lib/package.ts";
import { cjkLanguageOf } from "./document.ts";
import { typst } from "./typst.ts";

const CJK = { zh: "NotoSansSC", ja: "NotoSansJP", ko: "NotoSansKR" };
const FALLBACKS = ["NotoSansArabic", "NotoSansHebrew", "NotoSansThai", "NotoSansDevanagari"];

interface FontInfo {
  family: string;
  /** Run lengths of code points, alternating between missing and present. */
  coverage: number[];
}

function covers({ coverage }: FontInfo, letter: string): boolean {
  let rest = letter.codePointAt(0) ?? 0;
  for (const [at, run] of coverage.entries()) {
    rest -= run;
    if (rest < 0) return at % 2 === 1;
  }
  return false;
}

/** Unpacks only the fonts that the text needs. `lacking` lists the letters that no font has. */
export function loadFonts(text: string): { files: Uint8Array[]; families: string[]; lacking: string[] } {
  const unpack = (name: string): Uint8Array => gunzipSync(readFileSync(assetPath(`fonts/${name}.ttf.gz`)));
  const files = ["NotoSans_400Regular_Italic", "NotoSans_700Bold_Italic", "DejaVuSansMono"].map(unpack);
  const families: string[] = [];
  let lacking = [...new Set(`•${text.replace(/[\n\t\p{Default_Ignorable_Code_Point}]/gu, "")}`)];
  const cjk = new Set([CJK[cjkLanguageOf(text) ?? "zh"], ...Object.values(CJK)]);
  const regularAndBold = (name: string): string[] => [`${name}_400Regular`, `${name}_700Bold`];
  const choices = [
    ...["NotoSans", ...FALLBACKS].map(regularAndBold),
    ["NotoEmoji_400Regular"],
    ["DejaVuSans"],
    ...[...cjk].map((name) => [`${name}_400Regular`]),
  ];
  for (const [regular = "", ...others] of choices) {
    if (!lacking.length) break;
    const file = unpack(regular);
    const [info] = typst.get_font_info(file).info as [FontInfo];
    if (!lacking.some((letter) => covers(info, letter))) continue;
    lacking = lacking.filter((letter) => !covers(info, letter));
    families.push(info.family);
    files.push(file, ...others.map(unpack));
  }
  return { files, families, lacking };
}
