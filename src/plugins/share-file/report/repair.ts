// Repairs mistakes in a model's Markdown that would make a strict parser drop text or show markup.
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import type { Token } from "markdown-it";
import { literal } from "../../../lib/text.ts";

const ROW = /^\s*\|/;
const DELIMITERS = /^[\s|:–—=-]*[–—=-][\s|:–—=-]*$/;
export const FOOTNOTE = /^\[\^([^\s\]]+)\]:/gm;

/** The fields of front matter become the title and the lines under it. */
function showFrontMatter(markdown: string): string {
  const [whole, yaml] = /^---\n(\w+:.*?)\n---(?:\n|$)/s.exec(markdown) ?? [];
  if (!whole || !yaml || yaml.includes("\n\n")) return markdown;
  let fields: Record<string, unknown>;
  try {
    // Aliases are refused, since they can make a value cyclic or enormous.
    fields = Object(load(yaml, { schema: FAILSAFE_SCHEMA, maxAliases: 0 }));
  } catch {
    return markdown;
  }
  const { title, subtitle, author, date, ...others } = fields;
  const rest = markdown.slice(whole.length).replace(/^\s*# (.*)/, (line, text) => (text === title ? "" : line));
  const shown = (value: unknown): string =>
    typeof value === "object"
      ? Object.values(value ?? {})
          .map(shown)
          .join(", ")
      : literal(String(value ?? ""));
  const lines = [
    ...[subtitle, author, date].map(shown),
    ...Object.entries(others).map(([key, value]) => `${shown(key)}: ${shown(value)}`),
  ];
  return `# ${shown(title)}\n\n${lines.filter(Boolean).join("\n")}\n\n${rest}`;
}

/** A pipe in a code span does not end its cell. */
function cellsOf(row: string): string[] {
  const escaped = row.trim().replace(/`[^`]+`/g, (code) => code.replace(/(?<!\\)\|/g, "\\|"));
  return escaped.replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
}

/**
 * The parser drops cells without a header, and rejects a table whose delimiter row is missing or has the wrong length.
 */
function repairTable(lines: string[]): string[] {
  const indent = /^[\s>]*/.exec(lines[0] ?? "")?.[0] ?? "";
  const rows = lines.map((line) => cellsOf(line.replace(/^[\s>]*/, "")));
  const dashes = DELIMITERS.test(rows[1]?.join("|") ?? "") ? (rows.splice(1, 1)[0] ?? []) : [];
  const columns = rows.reduce((most, row) => Math.max(most, row.findLastIndex((cell) => cell.trim()) + 1), 1);
  const [header = [], ...body] = rows;
  const filled = (cell: (at: number) => string): string[] => Array.from({ length: columns }, (_, at) => cell(at));
  const delimiters = filled((at) => dashes[at]?.trim().replace(/[^:]+/g, "-").replace(/^:*$/, "-") ?? "-");
  const table = [filled((at) => header[at] ?? ""), delimiters, ...body].map((row) => `${indent}|${row.join("|")}|`);
  // Without the empty line, the text that follows would be one more row.
  return [indent, ...table, indent];
}

/** `parse` tells which lines are code, which stays as it is. */
export function repair(given: string, parse: (markdown: string) => Token[]): string {
  const plain = given
    .toWellFormed()
    .replace(/\r\n?|[\f\v\u2028\u2029]/g, "\n")
    .replace(/\p{Cc}\[[\d;]*m|(?![\n\t])[\p{Cc}\ufffe\uffff]/gu, "");
  const unwrapped = /^\s*(`{3,})(?:markdown|md)\n(.*)\n\1\s*$/s.exec(plain)?.[2] ?? plain;
  const markdown = showFrontMatter(unwrapped);
  const lines = markdown.split("\n");
  const kinds = lines.map((line): string => (ROW.test(line) ? "row" : "text"));
  for (const { type, map, markup } of parse(markdown)) {
    if (!map) continue;
    // Three dashes under a sentence are meant as a rule, and would make it a heading.
    if (type === "heading_open" && markup === "-" && /(.{60}|[.!?*。])\n---$/.test(lines.slice(...map).join("\n")))
      lines[map[1] - 1] = "***";
    if (type === "fence" || type === "code_block") kinds.fill("code", ...map);
    if (type !== "table_open") continue;
    // A table may also lack its outer pipes, or stand in a quote. One that shares a line with a bullet is left alone.
    const isBare = !/^[\s>]*([-*+]|\d+[.)])\s/.test(lines[map[0]] ?? "");
    for (let at = map[0]; at < map[1]; at++) kinds[at] = isBare && lines[at]?.includes("|") ? "row" : "text";
  }

  const repaired: string[][] = [];
  for (let at = 0, end = 1; at < lines.length; at = end++) {
    while (kinds[at] === "row" && kinds[end] === "row") end++;
    const run = lines.slice(at, end);
    if (run.length > 1) repaired.push(repairTable(run));
    else repaired.push(kinds[at] === "code" ? run : run.map((line) => repairLine(line, markdown)));
  }
  return repaired.flat().join("\n");
}

const isRepeated = (label: string, markdown: string): boolean =>
  markdown.toLowerCase().split(label.toLowerCase(), 3).length > 2;

/** The parser hides what looks like a link's definition, such as a footnote, or a source that nothing cites. */
const repairLine = (line: string, markdown: string): string =>
  line
    .replace(/^(\s*)[•◦▪‣]\s+/, "$1- ")
    .replace(/^(#{2,6})(?=\p{L})/u, "$1 ")
    .replace(FOOTNOTE, "\n[^$1]")
    .replace(/^\[[^^\]]+\](?=:)/, (label) => (isRepeated(label, markdown) ? label : `\\${label}`))
    .replace(/(!\[[^[\]]*\]\()([^()<>"]* [^()<>"]*\.\w{3,4})\)/g, "$1<$2>)");
