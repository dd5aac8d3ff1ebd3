// Writes a PDF with Typst, which shapes and orders every script. As WebAssembly, it reaches no file and no network.
import { cjkLanguageOf, LOOK, PAGE, type Report } from "./document.ts";
import { loadFonts } from "./fonts.ts";
import { TEMPLATE } from "./pdf-template.ts";
import { typst } from "./typst.ts";

const FULL_DIAGNOSTICS = 3;
const LETTERS_NAMED = 10;

const named = (letter: string): string =>
  `${letter} (U+${letter.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")})`;

export async function write({ title, text, sections, pictures }: Report): Promise<Uint8Array> {
  const { files, families, lacking } = loadFonts(text);
  if (lacking.length) {
    const letters = lacking.slice(0, LETTERS_NAMED).map(named).join(", ");
    const more = lacking.length > LETTERS_NAMED ? ` and ${lacking.length - LETTERS_NAMED} more` : "";
    throw new Error(
      `No font for PDFs has ${letters}${more}. Replace these, or share it with as: "docx", which keeps them.`,
    );
  }

  const builder = new typst.TypstCompilerBuilder();
  builder.set_dummy_access_model();
  for (const file of files) await builder.add_raw_font(file);
  const compiler = await builder.build();
  const data = { title, sections, families, language: cjkLanguageOf(text), page: PAGE, look: LOOK };
  compiler.add_source("/main.typ", TEMPLATE);
  compiler.map_shadow("/report.json", Buffer.from(JSON.stringify(data)));
  for (const [name, picture] of pictures) compiler.map_shadow(`/${name}`, picture);
  const { result, diagnostics }: { result?: Uint8Array; diagnostics?: { message: string }[] } = compiler.compile(
    "/main.typ",
    null,
    "pdf",
    FULL_DIAGNOSTICS,
  );
  if (!result)
    throw new Error(`The PDF could not be laid out (${diagnostics?.[0]?.message}). Share it with as: "docx".`);
  return result;
}
