// Applies reloaded settings. Every part of the bot holds the same `Settings` object, so it is changed in place.
import { isDeepStrictEqual } from "node:util";
import { ThreadlingError } from "../lib/errors.ts";
import type { Settings } from "./settings.ts";

/** The settings that need a restart, each with the name that a reload reports. */
const FIXED = {
  slack: "the SLACK_ variables",
  discord: "the DISCORD_ variables",
  dataDir: "DATA_DIR",
  databaseUrl: "DATABASE_URL",
  http: "HOST, PORT, PUBLIC_URL or METRICS_TOKEN",
  network: "the proxy and certificate variables",
  secretKey: "SECRET_KEY",
  logLevel: "LOG_LEVEL",
} satisfies Partial<Record<keyof Settings, string>>;

/** Refuses a reload without agent.json, since the built-in agent has no rules and admits every member. */
export function assertSameAgent(settings: Settings, next: Settings): void {
  if (next.folder || !settings.folder) return;
  const remedy = "Put it back, or restart the bot to run the built-in agent.";
  throw new ThreadlingError("settings", `agent.json is gone from ${settings.folder}.`, remedy);
}

/** Returns the changes that need a restart, and so were left out. */
export function applySettings(settings: Settings, next: Settings): string[] {
  const fixed = Object.keys(FIXED) as (keyof typeof FIXED)[];
  const left = fixed.filter((key) => !isDeepStrictEqual(settings[key], next[key])).map((key) => FIXED[key]);
  const { access, secrets, limits, environment } = settings;
  if (limits.concurrentRuns !== next.limits.concurrentRuns) left.push("limits.concurrentRuns");

  // A secret that was replaced may still be valid, so it stays masked.
  secrets.push(...next.secrets.filter((secret) => !secrets.includes(secret)));
  Object.assign(settings, next, Object.fromEntries(fixed.map((key) => [key, settings[key]])), {
    access: Object.assign(access, next.access),
    secrets,
    environment,
    limits: { ...next.limits, concurrentRuns: limits.concurrentRuns },
  });
  return left;
}
