import stringWidth from "string-width";
import { addressOf, parseInline } from "../common/markdown.ts";

const FENCE = /^([ \t>]*)((?:[-*+]|\d{1,9}[.)]) +)?(`{3,}|~{3,})(.*)$/;
/** Discord cannot escape a backtick in code, so a backtick that would end the code is replaced by this look-alike. */
const GRAVE = "ˋ";
/** Maximum column widths. The first that keeps a table within `MOST_GROWTH` is used. Wider cells overflow. */
const COLUMN_WIDTHS = [40, 20, 10, 5];
const MOST_GROWTH = 4;
/** A longer cell is neither parsed nor measured. */
const CELL_CHARS = 200;
/**
 * The budget for a text's tables, counted in matches of `COSTLY`, which are slow to lay out. Past it, a table stays as
 * written.
 */
const MOST_COSTLY = 10_000;
/** The fixed cost of each table, even of a table that stays as written. */
const TABLE_COST = 100;
const COSTLY = /[|*_~`[<\\]|[^\n -~]/g;
/** A line whose backticks pair up, with no escape or picture, needs no change. */
const ORDINARY = /^[^`\\!]*(?:`[^`]+`[^`\\!]*)*$/;

interface Cell {
  text: string;
  width: number;
}

interface Budget {
  left: number;
}

interface Block {
  lines: string[];
  /** The index of the first line after the block. */
  end: number;
}

/** Converts standard Markdown to what Discord can show. Works line by line, which is far quicker than a full parser. */
export function format(markdown: string): string {
  const lines = markdown.split(/\r\n?|\n/);
  const shown: string[] = [];
  const budget = { left: MOST_COSTLY };
  for (let at = 0; at < lines.length; ) {
    const block = fenceAt(lines, at) ?? tableAt(lines, at, budget);
    shown.push(block?.lines.join("\n") ?? prose(lines[at] ?? ""));
    at = block?.end ?? at + 1;
  }
  return shown.join("\n");
}

/** Discord ends a code block at any three backticks, wherever they stand. */
function codeBlock(lines: string[], language: string): string[] {
  const inert = lines.map((line) => line.replace(/`{3,}/g, (ticks) => GRAVE.repeat(ticks.length)));
  return [`\`\`\`${language}`, ...inert, "```"];
}

/** A fenced block of any kind, lifted out of its list or quote, and closed if it is still being written. */
function fenceAt(lines: string[], start: number): Block | undefined {
  const line = lines[start] ?? "";
  if (!line.includes("```") && !line.includes("~~~")) return undefined;
  const [, indent = "", bullet = "", fence, info = ""] = FENCE.exec(line.replace(/[\u2028\u2029]/g, " ")) ?? [];
  if (!fence || (fence.startsWith("`") && info.includes("`"))) return undefined;
  const quoted = indent.includes(">");
  const margin = quoted ? /^[ \t>]*/ : /^[ \t]*/;
  const content: string[] = [];
  let end = start + 1;
  while (end < lines.length && (!quoted || lines[end]?.trimStart().startsWith(">"))) {
    const next = lines[end++] ?? "";
    const text = next.slice(margin.exec(next.slice(0, indent.length + bullet.length))?.[0].length);
    if (/^ {0,3}(`+|~+)[ \t]*$/.exec(text)?.[1]?.startsWith(fence)) break;
    content.push(text);
  }
  const language = /^[\w+#.-]{1,32}(?=\s|$)/.exec(info.trim())?.[0] ?? "";
  return { lines: [...(bullet ? [(indent + bullet).trimEnd()] : []), ...codeBlock(content, language)], end };
}

/** Discord has three levels of heading, and no pictures in text. */
function prose(line: string): string {
  const shown = line.startsWith("####") ? line.replace(/^#{4,6}(?= )/, "###") : line;
  if (ORDINARY.test(shown) && !shown.includes("``")) return shown;
  if (line.indexOf("`") === line.lastIndexOf("`")) return plain(shown);
  return piecesOf(shown)
    .map(({ text, ticks }) => (ticks ? codeSpan(text, ticks) : plain(text)))
    .join("");
}

/** A stray backtick is escaped: Discord would pair it with one on a later line, even inside a code block. */
const plain = (text: string): string =>
  text.replace(/\\.|`|!(?=\[[^[\]]*\]\(https?:)/gs, (found) => (found === "`" ? "\\`" : found === "!" ? "" : found));

const codeSpan = (text: string, ticks: string): string =>
  ticks.length < 3 && !text.includes("```") ? ticks + text + ticks : `\`${text.replaceAll("`", GRAVE)}\``;

/** Cuts a line into text and code spans. A span ends at the next run of as many backticks. */
function piecesOf(line: string): { text: string; ticks?: string }[] {
  const parts = line.split(/(`+)/);
  const closers = new Map<number, number | undefined>();
  const nextRun = new Map<string | undefined, number>();
  for (let at = parts.length - 2; at > 0; at -= 2) {
    closers.set(at, nextRun.get(parts[at]));
    nextRun.set(parts[at], at);
  }
  const pieces = [];
  let from = 0;
  for (let at = 1; at < parts.length; at += 2) {
    const closer = closers.get(at);
    if (!closer || parts[at - 1]?.replaceAll("\\\\", "").endsWith("\\")) continue;
    pieces.push(
      { text: parts.slice(from, at).join("") },
      { text: parts.slice(at + 1, closer).join(""), ticks: parts[at] },
    );
    at = closer;
    from = closer + 1;
  }
  return [...pieces, { text: parts.slice(from).join("") }];
}

/** The Markdown table that starts at a line, as aligned rows in a code block. Discord shows no tables. */
function tableAt(lines: string[], start: number, budget: Budget): Block | undefined {
  const head = lines[start] ?? "";
  const rule = lines[start + 1] ?? "";
  if (budget.left < 0 || !head.includes("|") || !rule.includes("|") || !rule.includes("-")) return undefined;
  const rules = cellsOf(rule);
  if (!rules.every((cell) => /^:?-+:?$/.test(cell)) || rules.length !== cellsOf(head).length) return undefined;
  let end = start + 2;
  while (lines[end]?.includes("|") && !/^\s*(```|~~~)/.test(lines[end] ?? "")) end++;

  const written = lines.slice(start, end);
  const source = written.join("\n");
  budget.left -= TABLE_COST;
  const cost = source.match(COSTLY)?.length ?? 0;
  if (cost > budget.left) return { lines: codeBlock([source], ""), end };
  budget.left -= cost;

  const table = written.toSpliced(1, 1).map((line) => cellsOf(line).map(measured));
  const widths = widthsOf(table, MOST_GROWTH * source.length);
  const rows = table.map((row) =>
    row
      .map(({ text, width }, column) => {
        const padding = " ".repeat(Math.max(0, (widths[column] ?? 0) - width));
        return /^-+:$/.test(rules[column] ?? "") ? padding + text : text + padding;
      })
      .join("  ")
      .trimEnd(),
  );
  rows.splice(1, 0, widths.map((width) => "-".repeat(width)).join("  "));
  return { lines: codeBlock(rows, ""), end };
}

/** The columns' widths, narrow enough for the padded table to fit in `room` characters. */
function widthsOf(table: Cell[][], room: number): number[] {
  const widest: number[] = [];
  for (const row of table) {
    row.forEach(({ width }, column) => {
      widest[column] = Math.max(widest[column] ?? 1, width);
    });
  }
  const within = (most: number): number[] => widest.map((width) => Math.min(width, most));
  const fits = (widths: number[]): boolean => {
    const sizeOf = (row: unknown[]): number => widths.slice(0, row.length).reduce((sum, width) => sum + width + 2, 0);
    return table.reduce((size, row) => size + sizeOf(row), sizeOf(widths)) <= room;
  };
  return COLUMN_WIDTHS.map(within).find(fits) ?? within(1);
}

function cellsOf(line: string): string[] {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function measured(cell: string): Cell {
  if (cell.length > CELL_CHARS) return { text: cell, width: cell.length };
  const text = /[*_~`[<\\]/.test(cell) ? plainText(cell) : cell;
  return { text, width: /^[ -~]*$/.test(text) ? text.length : stringWidth(text) };
}

/** A code block shows no emphasis and no links, so a link's address is spelled out. */
function plainText(markdown: string): string {
  let [text, address] = ["", ""];
  for (const token of parseInline(markdown)) {
    text += token.type === "text" ? token.content.replace(/<br\s*\/?>/gi, " ") : token.content;
    address ||= token.markup === "autolink" ? "" : addressOf(token);
    if (token.type !== "link_close" && token.type !== "image") continue;
    if (!text.endsWith(address)) text += ` (${address})`;
    address = "";
  }
  return text;
}
