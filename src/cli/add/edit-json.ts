// Inserts into JSON with comments. jsonc-parser's own `modify` reformats the neighbouring lines, and moves comments.
import { createScanner, findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { plainSpaces } from "../../config/jsonc.ts";
import { lineEndOf } from "../setup/files.ts";

const WIDTH = 120;

/**
 * Adds `value` to the end of the list at `path` or, with a `key`, of the object. Only text is inserted, apart from a
 * `null` under that key, which is replaced. `text` must be valid.
 */
export function withItem(text: string, path: string[], key: string | undefined, value: unknown): string {
  const plain = plainSpaces(text);
  const root = parseTree(plain, [], { allowTrailingComma: true }) as Node;
  const parent = findNodeAtLocation(root, path) as Node;
  const end = lineEndOf(text);
  const step = indentAt(text, root.children?.[0]?.offset ?? 0) || "  ";
  const [outer, last] = [indentAt(text, parent.offset), parent.children?.at(-1)];
  const close = parent.offset + parent.length - 1;
  const isBelow = last && /[\r\n]/.test(text.slice(parent.offset, last.offset));
  const indent = isBelow ? indentAt(text, last.offset) : outer + step;

  function spell(item: unknown, at: string, label = ""): string {
    const line = label + oneLine(item);
    if (typeof item !== "object" || !item || (at + line).length < WIDTH) return line;
    const isList = Array.isArray(item);
    const lines = Object.entries(item)
      .filter(([, inner]) => inner !== undefined)
      .map(([name, inner]) => end + at + step + spell(inner, at + step, isList ? "" : labelOf(name)));
    return `${label}${isList ? "[" : "{"}${lines.join(",")}${end}${at}${isList ? "]" : "}"}`;
  }

  const unset = key === undefined ? undefined : findNodeAtLocation(parent, [key]);
  if (unset) return text.slice(0, unset.offset) + spell(value, indent) + text.slice(unset.offset + unset.length);

  const afterLast = last ? last.offset + last.length : parent.offset + 1;
  const endsInComma = plain[nextToken(plain, afterLast)] === ",";
  // Comments after the last item stay with that item.
  const comments = text.slice(afterLast, close).trimEnd();
  const space = text.slice(afterLast + comments.length, close);
  const label = key === undefined ? "" : labelOf(key);
  const isOneLine = last && !/[\r\n]/.test(text.slice(parent.offset, close));
  const item = isOneLine ? ` ${label}${oneLine(value)}` : end + indent + spell(value, indent, label);
  return [
    text.slice(0, afterLast),
    last && !endsInComma ? "," : "",
    comments + item,
    endsInComma ? "," : "",
    last || /[\r\n]/.test(space) ? space : end + outer,
    text.slice(close),
  ].join("");
}

const labelOf = (key: string): string => `${JSON.stringify(key)}: `;

const oneLine = (value: unknown): string =>
  JSON.stringify(value, null, 1).replace(/(?<=\[)\n *|\n *(?=\])|(\n *)/g, (_, between) => (between ? " " : ""));

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(
    text
      .slice(0, offset)
      .split(/[\r\n]/)
      .at(-1) ?? "",
  )?.[0] ?? "";

/** Where the first token from this offset on starts, comments apart. */
function nextToken(text: string, offset: number): number {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return scanner.getTokenOffset();
}
