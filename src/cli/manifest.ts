import { dirname } from "node:path";
import { loadEnvironment } from "../config/env-file.ts";
import { bareToken } from "../config/environment.ts";
import { findAgentFile, readText } from "../config/files.ts";
import { parseJsonc } from "../config/jsonc.ts";
import { Problems } from "../config/problems.ts";
import type { AgentFile } from "../config/schema.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { applicationIdOf, discordInviteLink } from "../platforms/discord/setup.ts";
import { slackCreateLink, slackManifest } from "../platforms/slack/setup.ts";

interface ManifestOptions {
  name?: string;
  http?: boolean;
  discordApp?: string;
  json?: boolean;
}

/** Reads only `access.guests`, since the rest of the file may still be invalid. */
function admitsGuests(file: string): boolean {
  const ignored = new Problems();
  const written = parseJsonc(readText(file, ignored) ?? "{}", ignored.in(file));
  return (written as Partial<AgentFile> | undefined)?.access?.guests === true;
}

/** This command runs before the tokens exist, so it accepts incomplete settings. */
export function manifest(folder: string | undefined, options: ManifestOptions): void {
  const problems = new Problems();
  const cwd = process.cwd();
  const file = findAgentFile(folder, cwd, problems);
  const env = loadEnvironment(process.env, [cwd, file ? dirname(file) : cwd], problems);
  const publicUrl = env.url("PUBLIC_URL");
  if (options.http && !publicUrl) env.report("PUBLIC_URL", "is missing", "Set it to the bot's address from outside.");
  problems.throwIfAny([]);
  if (options.discordApp !== undefined && !/^\d{17,20}$/.test(options.discordApp)) {
    const remedy = "Copy the Application ID from General Information in Discord's Developer Portal.";
    throw new ThreadlingError("usage", "--discord-app takes a number of 17 to 20 digits.", remedy);
  }

  const overHttp = options.http || (env.get("SLACK_SIGNING_SECRET") && !env.get("SLACK_APP_TOKEN"));
  const guests = file !== undefined && admitsGuests(file);
  const slack = slackManifest({ name: options.name, guests, publicUrl: overHttp ? publicUrl : undefined });
  const json = JSON.stringify(slack, null, 2);
  const application = options.discordApp ?? applicationIdOf(bareToken(env.get("DISCORD_TOKEN") ?? ""));
  const paragraphs = [
    `Slack's manifest, for ${overHttp && publicUrl ? "events over HTTP" : "Socket Mode"}:\n${json}`,
    `This link creates the Slack app from it:\n${slackCreateLink(slack)}`,
    application
      ? `This link invites the bot to a Discord server:\n${discordInviteLink(application)}`
      : "For Discord's invite link, set DISCORD_TOKEN or add --discord-app with the Application ID.",
  ];
  console.log(options.json ? json : paragraphs.join("\n\n"));
}
