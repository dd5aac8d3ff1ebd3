import { getDocumentProxy } from "unpdf";
import { explain } from "../errors.ts";
import { assetPath } from "../package.ts";
import type { FileContent } from "./content.ts";
import type { Source } from "./kinds.ts";

/** The parts of PDF.js's untyped annotations that are used here. */
interface Annotation {
  subtype: string;
  url?: string;
  fieldName?: string;
  /** The label that a form shows for the field. */
  alternativeText?: string;
  fieldValue?: string | string[] | null;
  options?: { exportValue: string; displayValue: string }[];
  contentsObj?: { str: string };
}

type TextItem = { str: string; width: number; transform: number[]; hasEOL: boolean };

const GAP_EMS = 1.5;
const NO_TEXT = "(No text on this page; it may be a scan.)";

export async function read({ data }: Source): Promise<FileContent> {
  const pages = await pagesOf(data).catch((error: unknown) => {
    if ((error as Error).name === "PasswordException")
      throw new Error("The PDF is encrypted with a password. Send a copy without one.");
    throw new Error(`The PDF is damaged (${explain(error).replace(/\.$/, "")}). Export it again.`);
  });
  if (!pages.some(Boolean))
    throw new Error("The PDF holds no text; it may be a scan. Run OCR on it, or send its pages as pictures.");
  return { text: pages.map((page, index) => `[page ${index + 1}]\n${page || NO_TEXT}`).join("\n\n") };
}

async function pagesOf(data: Uint8Array): Promise<string[]> {
  // Without the CMaps, Chinese, Japanese and Korean in a font that is not embedded read as nothing.
  const options = { cMapUrl: `${assetPath("cmaps")}/`, cMapPacked: true, verbosity: 0 };
  const pdf = await getDocumentProxy(new Uint8Array(data), options);
  const pages: string[] = [];
  for (let number = 1; number <= pdf.numPages; number++) {
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    const text = items.map((item) => ("str" in item ? textOf(item) : "")).join("");
    const annotations: Annotation[] = await page.getAnnotations();
    pages.push([text, ...new Set(annotations.flatMap(lineOf))].join("\n").replaceAll("\0", "").trim());
    page.cleanup();
  }
  return pages;
}

/** A gap wider than any between words parts a table's cells. As a space, it would make "1 200" and "300" one number. */
function textOf({ str, width, transform: [a = 0, b = 0], hasEOL }: TextItem): string {
  const isGap = str === " " && width > Math.hypot(a, b) * GAP_EMS;
  return `${isGap ? "\t" : str}${hasEOL ? "\n" : ""}`;
}

/** What people filled in, links and comments are no part of a page's text. */
function lineOf({ subtype, url, fieldName, alternativeText, fieldValue, options, contentsObj }: Annotation): string[] {
  if (url) return [`Link: <${url}>`];
  if (subtype !== "Widget") return contentsObj?.str && subtype !== "Popup" ? [`Comment: ${contentsObj.str}`] : [];
  const shown = (value: string): string => options?.find((one) => one.exportValue === value)?.displayValue ?? value;
  const value = [fieldValue ?? []].flat().map(shown).join(", ");
  return value ? [`Form field ${JSON.stringify(alternativeText || fieldName)}: ${value}`] : [];
}
