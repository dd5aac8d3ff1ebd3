import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import type { Path, Report } from "../lib/report.ts";

const MAX_DEPTH = 64;
const BACKSLASHES = "Write each backslash twice, or use / in paths.";
const REMEDIES: Record<string, string> = {
  InvalidEscapeCharacter: BACKSLASHES,
  InvalidUnicode: BACKSLASHES,
  InvalidSymbol: 'Put keys and text in straight double quotes ("), and write true, false and null in lower case.',
  CommaExpected: "Add a comma before it.",
  EndOfFileExpected: "Put all settings inside one pair of { }.",
  UnexpectedEndOfString: "Close the quotes on that line. A line break in text is written \\n.",
};

/** JSON with comments and trailing commas. Undefined when it cannot be read. */
export function parseJsonc(text: string, report: Report): unknown {
  const errors: ParseError[] = [];
  try {
    const tree = parseTree(plainSpaces(text), errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0]) return reportSyntax(text, errors[0], report);
    // An empty file is usually a failed save. Taking it for {} would start the bot without its rules.
    if (!tree) return report([], "is empty", "Restore it, or write {} for the defaults.");
    reportMistakes(tree, report);
    return getNodeValue(tree);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return report([], "is nested too deeply", "Check its brackets.");
  }
}

/** Text copied from a web page is often indented with no-break spaces. */
export const plainSpaces = (text: string): string =>
  text.replace(/^[ \t\u00a0]+/gm, (indent) => " ".repeat(indent.length));

function reportSyntax(text: string, { error, offset }: ParseError, report: Report): void {
  const lines = text.slice(0, offset).split("\n");
  const name = printParseErrorCode(error);
  const words = name.replace(/\B[A-Z]/g, " $&").toLowerCase();
  const where = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  report([], `is not valid JSON at ${where}: ${words}`, remedyAt(text.slice(offset), name));
}

function remedyAt(rest: string, errorName: string): string {
  if (/^([^\S \t\n]|\p{Cf})/u.test(rest)) return "Delete the invisible character there.";
  if (rest.startsWith("```")) return "Remove the Markdown fence around the settings.";
  return REMEDIES[errorName] ?? "Check the brackets and commas there.";
}

/** Reports duplicate keys and unescaped Windows paths, which are valid JSON but never intended. */
function reportMistakes(node: Node, report: Report, path: Path = []): void {
  if (path.length > MAX_DEPTH) throw new RangeError("Nested too deeply");
  if (node.type === "string" && /^[a-z]:[\b\f\n\r\t]/i.test(node.value)) {
    report(path, "is a Windows path with single backslashes", BACKSLASHES);
  }
  const seen = new Set<PropertyKey>();
  for (const [index, child] of (node.children ?? []).entries()) {
    const [name, value = child] = child.type === "property" ? (child.children ?? []) : [];
    const key: PropertyKey = name?.value ?? index;
    if (seen.has(key)) report([...path, key], "is given twice", "Merge the two, or remove one.");
    seen.add(key);
    reportMistakes(value, report, [...path, key]);
  }
}
