// What several plug-ins share: reading a model's arguments, writing lists, and checks for `doctor`.
import type { JsonObject } from "../agent/model.ts";
import type { Place } from "../agent/scope.ts";
import { type Check, fault, warning } from "../lib/check.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { BUILTIN_PLATFORMS } from "../lib/schemas.ts";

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
