// What several plug-ins share: reading a model's arguments, writing lists, and checks for `doctor`.
import type { JsonObject } from "../agent/model.ts";
import { humanIn, type Person, type Place, type Scope } from "../agent/scope.ts";
import type { Button, Post } from "../bot/platform.ts";
import { BUILTIN_PLATFORMS } from "../config/section.ts";
import { type Check, fault, warning } from "../util/check.ts";
import { ThreadlingError } from "../util/errors.ts";
import { spellOut } from "../util/text.ts";

export const BUTTONS_PER_POST = 25;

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

/** The person whom the task acts for. `why` says why one is needed. */
export function requirePerson(scope: Scope, why: string): Person {
  const person = humanIn(scope);
  if (person) return person;
  const cause = `${why}, and this task acts for no person.`;
  throw new ThreadlingError("no-person", cause, "Someone has to ask for it in chat.");
}

/** One line of JSON, for the prompt, in which no text can open a tag or start a new line. */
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

/** A finding for each entry of agent.json that posts to a platform which the bot does not serve. */
export function checkPlatforms(
  kind: string,
  entries: { name: string; place: Place }[],
  served: readonly string[],
): Check[] {
  return entries.flatMap(({ name, place: { platform } }) => {
    if (served.includes(platform)) return [];
    const detail = `It posts to ${platform}, which is not set up.`;
    const otherwise = 'or correct its "channel" in agent.json.';
    // `doctor` cannot see the platforms that a script passes to `startBot`.
    return BUILTIN_PLATFORMS.some((known) => known === platform)
      ? fault(`${kind} ${name}`, detail, `Set the token of ${platform} in .env, ${otherwise}`)
      : warning(`${kind} ${name}`, detail, `Pass that platform to \`startBot\`, ${otherwise}`);
  });
}
