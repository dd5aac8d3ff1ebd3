import type { Check } from "../lib/check.ts";
import { mask } from "../lib/text.ts";
import { printable } from "../platforms/terminal/screen.ts";

const MARKS = { ok: "✓", warning: "!", fault: "✗" };

/** Findings quote what servers said, which may hold anything. */
export function safe(check: Check, secrets: readonly string[]): Check {
  const clean = (text: string): string => printable(mask(text, secrets));
  const { name, detail, remedy } = check;
  return { ...check, name: clean(name), detail: clean(detail), ...(remedy && { remedy: clean(remedy) }) };
}

export const describe = ({ name, status, detail, remedy }: Check): string =>
  `${MARKS[status]} ${name}: ${detail}${remedy ? `\n→ ${remedy}` : ""}`.replace(/\n(?=.)/g, "\n    ");
