// A PDF page by page: its text, or else a picture of the page, or else the reason why it was not read.

import { getDocumentProxy, getResolvedPDFJS } from "unpdf";
import { explain } from "../../errors.ts";
import { LIMITS, SECOND } from "../../limits.ts";
import { assetPath } from "../../package.ts";
import { type FileContent, type Picture, unreadable } from "../content.ts";
import type { Conversion } from "../convert-job.ts";
import { READ } from "../phrases.ts";
import { type Annotation, fieldItems, noteOf } from "./annotations.ts";
import { withDropped } from "./dropped-glyphs.ts";
import { type Carry, layOut } from "./layout.ts";
import { watchingLosses } from "./losses.ts";
import type { Scans } from "./scans.ts";
import { cutAtSeams, type TextOperation } from "./seams.ts";

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

interface Page {
  text: string;
  notes: string[];
  files: NonNullable<Annotation["file"]>[];
  /** The page's text cannot be extracted, though the page may still be drawn. */
  isDamaged?: boolean;
  /** Some of its text may have been left out. */
  hasLosses?: boolean;
}

/** A scan may carry this much real text, such as a stamp or a page number. */
const STAMP_CHARS = 200;
/** No page is begun this long after the process's start, so that earlier pages arrive within the time limit. */
const READING_MS = 50 * SECOND;
/** With these options, PDF.js lists drawing operations without decoding pictures or tracing glyphs. */
const TEXT_ONLY = { maxImageSize: 1, disableFontFace: false };
/** A page with cells, or with figures side by side. */
const MAY_HAVE_TABLE = /^\| |\t.*\n.*\t|\d \d/m;
/** What the letters of a font without a map to Unicode come out as. */
const NO_LETTER = /[^\P{Cc}\s]|[\p{Co}\ufffd]/gu;

// PDF.js lists no text operation without this method, which Node 20 lacks.
Object(ArrayBuffer.prototype).transferToFixedLength ??= function (this: ArrayBuffer, length?: number): ArrayBuffer {
  return this.slice(0, length);
};

export async function read({ data, vision }: Conversion): Promise<FileContent> {
  // Without the CMaps, Chinese, Japanese and Korean in a font that is not embedded read as nothing.
  const options = { cMapUrl: `${assetPath("cmaps")}/`, cMapPacked: true, verbosity: 1 };
  const pdf = await getDocumentProxy(new Uint8Array(data), { ...options, ...TEXT_ONLY }).catch((error: unknown) => {
    if ((error as Error).name === "PasswordException") throw unreadable(READ.pdfEncrypted());
    throw unreadable(READ.pdfDamagedWith({ detail: explain(error).replace(/\.$/, "") }));
  });
  const carry: Carry = { columns: [] };
  const pages: Page[] = [];
  for (let number = 1; number <= pdf.numPages && performance.now() < READING_MS; number++)
    pages.push(await readPage(pdf, number, carry).catch(() => ({ text: "", notes: [], files: [], isDamaged: true })));
  const partial = pages.flatMap(({ hasLosses }, index) => (hasLosses ? index + 1 : []));
  if (pages.every(({ isDamaged }) => isDamaged)) throw unreadable(READ.pdfDamaged());

  const { pictures, unread } = await drawScans(data, pages, vision);
  const sections = pages.map(({ text, notes, hasLosses }, index) => {
    const picture = [...pictures.keys()].indexOf(index + 1) + 1;
    const scan = picture ? `(This page is shown as picture ${picture} of this file.)` : "";
    const missing = unread.includes(index + 1) ? "(This page is a scan or picture, and was not read.)" : "";
    const damage = hasLosses ? "(This page is damaged, and some of its text may be missing.)" : "";
    const body = [scan, missing, damage, text, ...notes].filter(Boolean).join("\n");
    return `[page ${index + 1}]\n${body || "(blank)"}`;
  });
  const attached: Record<string, Page["files"][number]> = (await pdf.getAttachments().catch(() => null)) ?? {};
  const files = [...Object.values(attached), ...pages.flatMap(({ files }) => files)];
  const { info } = await pdf.getMetadata().catch(() => ({ info: {} }));
  const { IsXFAPresent, IsAcroFormPresent } = info as Record<string, unknown>;
  const scans = { count: unread.length, pages: rangesOf(unread) };
  const problems = [
    pages.length < pdf.numPages ? READ.outOfTime({ read: pages.length, all: pdf.numPages }) : [],
    unread.length && vision ? READ.scansNotShown({ ...scans, most: LIMITS.picturesPerRequest }) : [],
    unread.length && !vision ? READ.scansNoVision(scans) : [],
    partial.length ? READ.pagesDamaged({ pages: rangesOf(partial) }) : [],
    IsXFAPresent && !IsAcroFormPresent ? READ.xfaForm() : [],
  ].flat();
  return {
    text: sections.join("\n\n"),
    pictures: [...pictures.values()],
    parts: files.flatMap(({ filename, content }) => (content ? { name: filename, data: content } : [])),
    problem: problems.length ? problems.reduce((first, second) => READ.twoSentences({ first, second })) : undefined,
  };
}

async function readPage(pdf: Pdf, number: number, carry: Carry): Promise<Page> {
  const page = await pdf.getPage(number);
  const { value: content, hasLosses } = await watchingLosses(() => page.getTextContent());
  const items = content.items.filter((item) => "str" in item);
  const annotations: Annotation[] = await page.getAnnotations();
  const fields = fieldItems(annotations, items);
  let text = layOut([...items, ...fields], { ...carry });
  // Listing the drawing operations doubles the time, so it is skipped for pages of prose.
  if (MAY_HAVE_TABLE.test(text)) {
    const operations = await textOperations(page).catch(() => []);
    text = layOut([...cutAtSeams(withDropped(items, operations), operations), ...fields], carry);
  }
  page.cleanup();
  const isDamaged = (text.match(NO_LETTER)?.length ?? 0) > text.length / 5;
  return {
    text: text.replace(NO_LETTER, "\ufffd").replace(/^\ufffd(?= )/gm, "•"),
    notes: [...new Set(annotations.flatMap(noteOf))].map((note) => note.replaceAll("\0", "")),
    files: annotations.flatMap(({ file }) => file ?? []),
    isDamaged,
    hasLosses,
  };
}

async function textOperations(page: Awaited<ReturnType<Pdf["getPage"]>>): Promise<TextOperation[]> {
  const { OPS, AnnotationMode } = await getResolvedPDFJS();
  const { fnArray, argsArray } = await page.getOperatorList({ annotationMode: AnnotationMode.DISABLE });
  const moves = [OPS.beginText, OPS.moveText, OPS.setLeadingMoveText, OPS.setTextMatrix, OPS.nextLine];
  return fnArray.flatMap((code, n) => (code === OPS.showText ? [argsArray[n][0]] : moves.includes(code) ? [[]] : []));
}

/** The pictures by page number, and the numbers of the pages that need one and have none. */
async function drawScans(
  data: Uint8Array,
  pages: Page[],
  vision = false,
): Promise<{ pictures: Map<number, Picture>; unread: number[] }> {
  const [pictures, unread] = [new Map<number, Picture>(), [] as number[]];
  let scans: Scans | undefined;
  let bytes = 0;
  for (const [index, { text, isDamaged }] of pages.entries()) {
    if (text.length > STAMP_CHARS && !isDamaged) continue;
    const number = index + 1;
    const hasTime = performance.now() < READING_MS;
    try {
      scans ??= await (await import("./scans.ts")).openScans(data);
      if (!isDamaged && !scans.isPictured(number) && (text || (hasTime && scans.isBlank(number)))) continue;
      const hasRoom = pictures.size < LIMITS.picturesPerRequest && bytes <= LIMITS.pictureBytesPerRequest;
      const picture = vision && hasTime && hasRoom ? await scans.draw(number) : undefined;
      bytes += picture?.data.length ?? 0;
      if (picture && bytes <= LIMITS.pictureBytesPerRequest) pictures.set(number, picture);
      else unread.push(number);
    } catch {
      if (!text || isDamaged) unread.push(number);
    }
  }
  return { pictures, unread };
}

const rangesOf = (numbers: number[]): string =>
  numbers
    .map((number, n) => {
      const [goesOn, follows] = [numbers[n + 1] === number + 1, numbers[n - 1] === number - 1];
      return follows ? (goesOn ? "" : `-${number}`) : `${n ? ", " : ""}${number}`;
    })
    .join("");
