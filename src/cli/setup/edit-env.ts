// Sets variables in the text of a .env file.
import { isDeepStrictEqual } from "node:util";
import { parse } from "dotenv";
import { ThreadlingError } from "../../lib/errors.ts";
import { asPattern } from "../../lib/text.ts";
import { withLines } from "./files.ts";

/** Every other line stays. A variable without a value is removed. */
export const withVariables = (text: string, values: Record<string, string | undefined>): string =>
  Object.entries(values).reduce((edited, [name, value]) => withVariable(edited, name, value), text);

function withVariable(text: string, name: string, value: string | undefined): string {
  const without = text.replace(new RegExp(`^[ \\t]*(export[ \\t]+)?${asPattern(name)}[ \\t]*[=:].*\\r?\\n?`, "gm"), "");
  if (!value) return without;
  const before = parse(text);
  if (before[name] === value) return text;
  // Bare where that is safe, since `docker --env-file` takes quotes as part of the value.
  const quotes = /^[\w@%+=:,./-]+$/.test(value) ? [""] : ["'", '"', "`"].filter((quote) => !value.includes(quote));
  const lines = [...quotes, "", "'", '"', "`"].map((quote) => `${name}=${quote}${value}${quote}`);
  // dotenv has no escapes and its quotes span lines, so each candidate is verified by parsing it.
  const edited = [without, text]
    .flatMap((kept) => lines.map((line) => withLines(kept, [line])))
    .find((candidate) => isDeepStrictEqual(parse(candidate), { ...before, [name]: value }));
  if (edited) return edited;
  throw new ThreadlingError("settings", `${name} holds characters that a .env file cannot.`, "Use another value.");
}
