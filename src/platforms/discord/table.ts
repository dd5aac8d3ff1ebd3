import { Lexer, type Token } from "marked";
import stringWidth from "string-width";

/** A wider cell overflows its column, so that one long cell does not pad every row. */
const COLUMN_WIDTH = 40;
/** A longer cell is neither parsed nor measured. */
const CELL_CHARS = 200;

/** The Markdown table that starts at a line, as aligned rows of plain text. Discord shows no tables. */
export function tableAt(lines: string[], start: number): { rows: string[]; end: number } | undefined {
  const [head = "", rule = ""] = lines.slice(start, start + 2);
  if (!head.includes("|") || !rule.includes("|")) return undefined;
  const rules = cellsOf(rule);
  if (!rules.every((cell) => /^:?-+:?$/.test(cell)) || rules.length !== cellsOf(head).length) return undefined;
  let end = start + 2;
  while (lines[end]?.includes("|") && !/^\s*(```|~~~)/.test(lines[end] ?? "")) end++;

  const table = [head, ...lines.slice(start + 2, end)].map((line) => cellsOf(line).map(measured));
  const widths = rules.map(() => 1);
  for (const row of table) {
    row.forEach(({ width }, column) => {
      widths[column] = Math.max(widths[column] ?? 1, Math.min(width, COLUMN_WIDTH));
    });
  }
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
  return { rows, end };
}

function cellsOf(line: string): string[] {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function measured(cell: string): { text: string; width: number } {
  if (cell.length > CELL_CHARS) return { text: cell, width: cell.length };
  const text = /[*_~`[<\\]/.test(cell) ? plainText(Lexer.lexInline(cell)) : cell;
  return { text, width: /^[ -~]*$/.test(text) ? text.length : stringWidth(text) };
}

/** A code block shows no emphasis and no links, so a link's address is spelled out. */
function plainText(tokens: Token[]): string {
  return tokens
    .map((token) => {
      if (token.type === "html") return /^<br\s*\/?>$/i.test(token.raw) ? " " : token.raw;
      const text =
        "tokens" in token && token.tokens ? plainText(token.tokens) : "text" in token ? token.text : token.raw;
      return "href" in token && token.raw.endsWith(")") && token.href !== text ? `${text} (${token.href})` : text;
    })
    .join("");
}
