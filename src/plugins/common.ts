// How automation reads a model's arguments, and writes for the model and for people.

import type { JsonObject } from "../agent/model.ts";
import type { Button, Post } from "../bot/platform.ts";
import { ThreadlingError } from "../util/errors.ts";
import { spellOut } from "../util/text.ts";

const BUTTONS_PER_POST = 25;

/** Models send null or "" for what they mean to leave out. */
export function optionalText(args: JsonObject, key: string, maxChars: number): string | undefined {
  const value = args[key] ?? "";
  if (typeof value !== "string")
    throw new ThreadlingError("arguments", `\`${key}\` is not text.`, "Give it as a string.");
  if (value.length > maxChars)
    throw new ThreadlingError("arguments", `\`${key}\` is over ${maxChars} characters.`, "Shorten it.");
  return value.trim() || undefined;
}

export function requiredText(args: JsonObject, key: string, maxChars: number): string {
  const value = optionalText(args, key, maxChars);
  if (!value) throw new ThreadlingError("arguments", `\`${key}\` is missing.`, "Give it as a string.");
  return value;
}

/** One line of JSON, in which no text can open a tag or a line of the prompt. */
export const asData = (value: unknown): string => spellOut(JSON.stringify(value), /[<\x85\u2028\u2029]/g);

export const dayOf = (at: number): string => new Date(at).toISOString().slice(0, 10);

export interface Item {
  text: string;
  buttons: Button[];
}

/** A list in as few posts as hold its buttons. Each button carries its item's number. */
export function listing(heading: string, items: Item[]): Post[] {
  let post: Item = { text: heading, buttons: [] };
  const posts = [post];
  for (const [index, { text, buttons }] of items.entries()) {
    if (post.buttons.length + buttons.length > BUTTONS_PER_POST) {
      post = { text: "", buttons: [] };
      posts.push(post);
    }
    post.text = `${post.text}\n\n**${index + 1}.** ${text}`.trimStart();
    post.buttons.push(...buttons.map((button) => ({ ...button, label: `${button.label} ${index + 1}` })));
  }
  return posts;
}
