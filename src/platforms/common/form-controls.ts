import type { FormField } from "../../agent/form.ts";
import type { Text } from "../../lib/language.ts";
import { COMMON } from "../../lib/phrases.ts";
import { clip, oneLine } from "../../lib/text.ts";

const YES_OR_NO = [
  { value: "true", label: COMMON.yes() },
  { value: "false", label: COMMON.no() },
];

/** Makes text fit as a label or name. Platforms refuse one that is empty, too long or ill-formed. */
export const caption = (text: string, length: number): string =>
  clip(oneLine(text), length).toWellFormed().replaceAll("\0", "\ufffd") || "…";

/** The options of a menu. Empty for a field whose value is typed. */
export const optionsOf = (field: FormField): { value: string; label: Text }[] =>
  field.type === "boolean" ? YES_OR_NO : (field.options ?? []);

/** A field's default values, as strings that can be compared with its options' values. */
export const defaultsOf = (field: FormField): string[] => [field.default ?? []].flat().map(String);
