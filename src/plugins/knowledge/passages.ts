// Splits a document's text into passages, none of which crosses a heading or a page.
import { clip, head } from "../../lib/text.ts";
import { letOthersRun } from "../../lib/time.ts";
import type { Reading } from "./folder.ts";

/** Small embedding models take 512 tokens. */
const PASSAGE_CHARS = 1200;
/** CJK characters count triple, since each carries about as much as three Latin letters. */
const DENSE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;
const HEADING_CHARS = 100;
const HEADER_CHARS = PASSAGE_CHARS / 4;
/** Yield to the event loop after this many lines. */
const AT_A_TIME = 2000;

/** A heading in Markdown, or in AsciiDoc below the title. */
const HEADING = /^ {0,3}(#{1,6}|={2,6})[ \t]+(\S.*)/;
const UNDERLINE = /^(={3,}|-{3,})\s*$/;
const FENCE = /^\s*(`{3,}|~{3,})/;
/** In YAML or TOML. */
const FRONT_MATTER = /^(---|\+\+\+)\n[\s\S]{0,4000}?\n\1\n/;
const TITLE = /^title *[:=] *["']?([^\s>|"'].*?)["']? *$/m;
/** Google Docs and notebooks export Markdown with each picture inside it. */
const INLINE_DATA = /data:[\w/+.-]{1,80};base64,[\w+/=]+/g;
const PAGE = /^\[((?:page|slide) \d+|sheet ".*")(?:, hidden)?\]$/;
/** Where to cut, best first: after a paragraph, a line, a sentence, a word. */
const BREAKS = [/\n\s*\n/g, /\n/g, /[.!?؟।]\s|[。！？]/g, /[\s，、]/g];

export interface Passage {
  /** Its headings and page, such as `Leave > Parental leave`. */
  where: string;
  text: string;
  /** The header row, if the text continues a table from the previous passage. */
  header?: string;
}

async function* sectionsOf({ text: given, hasPages }: Reading): AsyncGenerator<Passage> {
  const text = given.replace(/\r\n?/g, "\n").replace(INLINE_DATA, "…");
  const front = FRONT_MATTER.exec(text)?.[0] ?? "";
  // Site generators show the title as the first heading, so such a page has none of its own.
  let headings = [clip(TITLE.exec(front)?.[1] ?? "", HEADING_CHARS)];
  let [page, fence, start, bodyAt, count] = ["", "", 0, front.length, 0];
  let last = { line: "", at: 0, opensBlock: false };
  /** Ends the section, unless it has only a heading, which then joins the next section. */
  function* endAt(end: number): Generator<Passage> {
    if (!text.slice(bodyAt, end).trim()) return;
    yield { where: [page, ...headings].filter(Boolean).join(" > "), text: text.slice(start, end) };
    start = end;
  }

  for (let at = front.length, end = at; at < text.length; at = end) {
    if (++count % AT_A_TIME === 0) await letOthersRun();
    end = text.indexOf("\n", at) + 1 || text.length;
    const line = text.slice(at, Math.min(end, at + PASSAGE_CHARS)).trimEnd();
    const [newPage, ticks] = [hasPages && PAGE.exec(line)?.[1], FENCE.exec(line)?.[1]];
    const [, marks, title = last.line] = HEADING.exec(line) ?? [];
    const level = marks?.length ?? (last.opensBlock && UNDERLINE.test(line) ? (line[0] === "=" ? 1 : 2) : 0);
    if (newPage) {
      yield* endAt(at);
      [page, headings, fence, start, bodyAt] = [clip(newPage, HEADING_CHARS), [], "", end, end];
    } else if (ticks) {
      fence = fence ? (ticks.startsWith(fence) ? "" : fence) : ticks;
    } else if (level && !fence) {
      yield* endAt(marks ? at : last.at);
      headings = headings.slice(0, level - 1);
      headings[level - 1] = clip(title.replace(/ [#=]+$/, "").trim(), HEADING_CHARS);
      bodyAt = end;
    }
    last = { line, at, opensBlock: Boolean(line) && !last.line && !level && !ticks };
  }
  // Emit the last section even if it has only headings.
  bodyAt = start;
  yield* endAt(text.length);
}

/** The length of a text's first passage. The cut avoids leaving a tiny remainder. */
function firstCut(rest: string): number {
  const start = rest.slice(0, PASSAGE_CHARS);
  const most = Math.floor(PASSAGE_CHARS / (1 + (2 * (start.match(DENSE)?.length ?? 0)) / start.length));
  if (most >= rest.length) return rest.length;
  const window = head(rest, Math.min(most, rest.length - (most >> 3)));
  for (const pattern of BREAKS) {
    const found = [...window.matchAll(pattern)].at(-1);
    if (found && found.index > most / 5) return found.index + found[0].length;
  }
  return window.length;
}

/** The first row of the table that is open at the end of a passage. In CSV, the whole text is one table. */
function headerAfter(text: string, header: string | undefined, isTable: boolean): string | undefined {
  const lines = text.trimEnd().split("\n");
  const first = isTable ? 0 : lines.findLastIndex((line) => !line.startsWith("|")) + 1;
  const row = first === 0 && header ? header : lines[first];
  return row && row.length <= HEADER_CHARS ? row : undefined;
}

export async function splitPassages(reading: Reading, path: string): Promise<Passage[]> {
  const passages: Passage[] = [];
  for await (const { where, text: whole } of sectionsOf(reading)) {
    const isTable = /\.[ct]sv$/i.test(path) || Boolean(reading.hasPages && where.startsWith("sheet "));
    let open: string | undefined;
    for (let at = 0, end = 0; at < whole.length; at = end) {
      end = at + firstCut(whole.slice(at, at + 2 * PASSAGE_CHARS));
      const text = whole
        .slice(at, end)
        .replace(/^\s*\n/, "")
        .trimEnd();
      const header = isTable || text.startsWith("|") ? open : undefined;
      if (text && passages.push({ where, text, header }) % (AT_A_TIME / 10) === 0) await letOthersRun();
      if (!isTable || at === 0) open = headerAfter(text, header, isTable);
    }
  }
  return passages;
}

/** The text to index. It includes the file name and headings, which often name the subject that a passage omits. */
export const searchText = (path: string, { where, header, text }: Passage): string =>
  [clip(path.replace(/\.\w+$/, "").replace(/[/_-]+/g, " "), HEADING_CHARS), where, header, text]
    .filter(Boolean)
    .join("\n");
