import type { Settings } from "../../config/settings.ts";
import { type Check, faultFrom, ok, warning } from "../../lib/check.ts";
import { useNetwork } from "../../lib/network.ts";
import { settingsIn } from "../../loader/settings.ts";
import { describe, safe } from "../checks.ts";
import { checkBuiltins } from "./builtins.ts";
import { checkModels } from "./models.ts";
import { checkPlugins } from "./plugins.ts";
import { checkMetrics, checkPort } from "./port.ts";
import { checkStore } from "./store.ts";

const GENERAL_REMEDY = "docs/reference/troubleshooting.md lists the usual causes.";
const NO_PLATFORM = warning(
  "Platforms",
  "No chat token is set, so only the terminal chat works.",
  "Run `threadling init`, or set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN.",
);

const CHECKS: Record<string, (settings: Settings) => Promise<Check[]>> = {
  Platforms: async ({ slack, discord }) => (slack || discord ? [] : [NO_PLATFORM]),
  Slack: async ({ slack }) => (slack ? (await import("../../platforms/slack/setup.ts")).checkSlack(slack) : []),
  Discord: async ({ discord, access }) =>
    discord ? (await import("../../platforms/discord/setup.ts")).checkDiscord(discord, access) : [],
  Store: checkStore,
  Port: checkPort,
  Metrics: checkMetrics,
  Tools: checkPlugins,
  "Built-in servers": async (settings) => checkBuiltins(settings),
  Model: checkModels,
};

/** Prints each check's finding and remedy. A fault makes the exit code 1. */
export async function doctor(folder: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const checks: Check[] = [];
  for await (const check of runChecks(folder)) {
    checks.push(check);
    if (!json) console.log(describe(check));
  }
  const count = (status: Check["status"]): number => checks.filter((check) => check.status === status).length;
  const healthy = count("fault") === 0;
  const summary = `\nFaults: ${count("fault")}. Warnings: ${count("warning")}.`;
  console.log(json ? JSON.stringify({ ok: healthy, checks }, null, 2) : summary);
  if (!healthy) process.exitCode = 1;
}

/** All checks run at once, and are reported in a fixed order. */
async function* runChecks(folder: string | undefined): AsyncGenerator<Check> {
  let settings: Settings;
  try {
    settings = settingsIn(folder);
    await useNetwork(settings.network);
  } catch (error) {
    return yield safe(faultFrom("Settings", error, GENERAL_REMEDY), []);
  }
  const pending = Object.entries(CHECKS).map(([name, check]) =>
    check(settings).catch((error: unknown) => [faultFrom(name, error, GENERAL_REMEDY)]),
  );
  const read = ok("Settings", settings.folder ? `The agent is in ${settings.folder}.` : "The built-in agent is used.");
  for (const checks of [[read], ...pending]) yield* (await checks).map((check) => safe(check, settings.secrets));
}
