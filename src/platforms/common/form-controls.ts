import type { FormField } from "../../agent/form.ts";
import type { Text } from "../../lib/language.ts";
import { COMMON } from "../../lib/phrases.ts";
import { clip, oneLine } from "../../lib/text.ts";

const YES_OR_NO = [
  { value: "true", label: COMMON.yes() },
  { value: "false", label: COMMON.no() },
];

/** Platforms refuse a label or name that is empty, too long or ill-formed. */
export const caption = (text: string, length: number): string =>
  clip(oneLine(text), length).toWellFormed().replaceAll("\0", "\ufffd") || "…";

/** What a person chooses from. Empty for a field that is typed. */
export const optionsOf = (field: FormField): { value: string; label: Text }[] =>
  field.type === "boolean" ? YES_OR_NO : (field.options ?? []);

/** What a field starts with, spelled as the values of its options are. */
export const defaultsOf = (field: FormField): string[] => [field.default ?? []].flat().map(String);
