import type { Content } from "../../store/records.ts";
import type { Post } from "../platform.ts";
import type { Platform } from "../platform.ts";
import { split } from "./split.ts";

/** Kept free in a message with buttons, for the line that says who settled it. */
const FOOTER_CHARS = 300;

/** A post as the messages that carry it. Buttons go on the last. */
export function compose(platform: Platform, { text, buttons, file }: Post): Content[] {
  if (file) return [{ text: "", file: { name: file.name, base64: Buffer.from(file.data).toString("base64") } }];
  const parts = split(
    platform.format(text.toWellFormed()),
    platform.limits.messageChars - (buttons ? FOOTER_CHARS : 0),
  );
  return parts.map((part, n) => ({ text: part, ...(n === parts.length - 1 && buttons && { buttons }) }));
}

export const toPost = ({ text, buttons, file }: Content): Post => ({
  text,
  buttons,
  file: file && { name: file.name, data: Buffer.from(file.base64, "base64") },
});
