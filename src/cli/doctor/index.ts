import { requireModel, settingsIn } from "../../config/index.ts";
import type { Settings } from "../../config/settings.ts";
import { checkModel } from "../../models/check.ts";
import { checkSkills } from "../../plugins/playbooks/skills.ts";
import { type Check, fault, faultFrom, ok, warning } from "../../util/check.ts";
import { silentLog } from "../../util/log.ts";
import { describe, safe } from "../checks.ts";
import { checkPort } from "./port.ts";
import { checkStore } from "./store.ts";
import { checkTools } from "./tools.ts";

const UNFORESEEN = "docs/troubleshooting.md lists the usual causes.";

const EXAMINATIONS: Record<string, (settings: Settings) => Promise<Check[]>> = {
  Platforms: async (settings) => [...checkPlatforms(settings)],
  Slack: async ({ slack }) => (slack ? (await import("../../platforms/slack/setup.ts")).checkSlack(slack) : []),
  Discord: async ({ discord, access }) =>
    discord ? (await import("../../platforms/discord/setup.ts")).checkDiscord(discord, access) : [],
  Store: checkStore,
  Port: checkPort,
  Tools: checkTools,
  Skills: ({ folder }) => checkSkills(folder),
  async Model(settings) {
    requireModel(settings);
    return checkModel(settings.model, silentLog);
  },
};

/** Prints what would leave the bot silent, each with its remedy. A fault makes the exit code 1. */
export async function doctor(folder: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const checks: Check[] = [];
  for await (const check of examine(folder)) {
    checks.push(check);
    if (!json) console.log(describe(check));
  }
  const count = (status: Check["status"]): number => checks.filter((check) => check.status === status).length;
  const healthy = count("fault") === 0;
  const summary = `\nFaults: ${count("fault")}. Warnings: ${count("warning")}.`;
  console.log(json ? JSON.stringify({ ok: healthy, checks }, null, 2) : summary);
  if (!healthy) process.exitCode = 1;
}

/** Everything is examined at once, and reported in a fixed order. */
async function* examine(folder: string | undefined): AsyncGenerator<Check> {
  let settings: Settings;
  try {
    settings = settingsIn(folder);
  } catch (error) {
    return yield safe(faultFrom("Settings", error, UNFORESEEN), []);
  }
  const pending = Object.entries(EXAMINATIONS).map(([name, check]) =>
    check(settings).catch((error: unknown) => [faultFrom(name, error, UNFORESEEN)]),
  );
  const read = ok("Settings", settings.folder ? `The agent is in ${settings.folder}.` : "The built-in agent is used.");
  for (const checks of [[read], ...pending]) yield* (await checks).map((check) => safe(check, settings.secrets));
}

function* checkPlatforms({ slack, discord, schedules, webhooks }: Settings): Generator<Check> {
  if (!slack && !discord) {
    yield warning(
      "Platforms",
      "No chat token is set, so only the terminal chat works.",
      "Run `threadling init`, or set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN.",
    );
  }
  const configured: Record<string, unknown> = { slack, discord };
  for (const [kind, entries] of Object.entries({ Schedule: schedules, Webhook: webhooks })) {
    for (const { name, place } of entries.filter((entry) => !configured[entry.place.platform])) {
      const remedy = `Set the token of ${place.platform} in .env, or correct its "channel" in agent.json.`;
      yield fault(`${kind} ${name}`, `It posts to ${place.platform}, which is not set up.`, remedy);
    }
  }
}
