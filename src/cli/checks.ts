import { BotError, explain } from "../core/errors.ts";
import type { Check } from "../core/log.ts";
import { mask } from "../core/text.ts";
import { printable } from "../platforms/terminal/printable.ts";

const MARKS = { ok: "✓", warning: "!", fault: "✗" };

export const ok = (name: string, detail: string): Check => ({ name, status: "ok", detail });

export const warning = (name: string, detail: string, remedy: string): Check => ({
  name,
  status: "warning",
  detail,
  remedy,
});

export const fault = (name: string, detail: string, remedy: string): Check => ({
  name,
  status: "fault",
  detail,
  remedy,
});

/** `remedy` serves where the error brings none. */
export const faultFrom = (name: string, error: unknown, remedy: string): Check =>
  error instanceof BotError ? fault(name, error.message, error.remedy) : fault(name, explain(error), remedy);

/** Findings quote what servers said, which may hold anything. */
export function safe(check: Check, secrets: readonly string[]): Check {
  const clean = (text: string): string => printable(mask(text, secrets));
  const { name, detail, remedy } = check;
  return { ...check, name: clean(name), detail: clean(detail), ...(remedy && { remedy: clean(remedy) }) };
}

export const describe = ({ name, status, detail, remedy }: Check): string =>
  `${MARKS[status]} ${name}: ${detail}${remedy ? `\n→ ${remedy}` : ""}`.replace(/\n(?=.)/g, "\n    ");
