import type { Check } from "../lib/check.ts";
import { mask } from "../lib/text.ts";
import { printable } from "../platforms/terminal/screen.ts";

const MARKS = { ok: "✓", warning: "!", fault: "✗" };

/** Masks secrets and removes control characters, since findings quote servers and third-party plug-ins. */
export function safe(check: Check, secrets: readonly string[]): Check {
  const clean = (text: string): string => printable(mask(String(text), secrets));
  const { name, detail, remedy } = check;
  return { ...check, name: clean(name), detail: clean(detail), ...(remedy && { remedy: clean(remedy) }) };
}

export const describe = ({ name, status, detail, remedy }: Check): string =>
  `${MARKS[status]} ${name}: ${detail}${remedy ? `\n→ ${remedy}` : ""}`.replace(/\n(?=.)/g, "\n    ");
