// Brings newly read settings into force. Every part of the bot holds the one `Settings` value, so it changes in place.
import { isDeepStrictEqual } from "node:util";
import { ThreadlingError } from "../util/errors.ts";
import type { Settings } from "./settings.ts";

/** What the bot uses only as it starts, by the names that people write. */
const FIXED = {
  slack: "the SLACK_ variables",
  discord: "the DISCORD_ variables",
  dataDir: "DATA_DIR",
  databaseUrl: "DATABASE_URL",
  http: "HOST, PORT, PUBLIC_URL or METRICS_TOKEN",
  network: "the proxy and certificate variables",
  otel: "the OTEL_ variables",
  secretKey: "SECRET_KEY",
  logLevel: "LOG_LEVEL",
} satisfies Partial<Record<keyof Settings, string>>;

/**
 * Call before the start, which copies the proxy and OTEL_ variables of a `.env` into `process.env` for libraries. Left
 * there, they would win over the file's new values.
 */
export function rereader(settings: Settings, read = (): Settings => settings): () => Settings {
  const copied = Object.keys({ ...settings.network.variables, ...settings.otel });
  const before = Object.fromEntries(copied.map((name) => [name, process.env[name]]));
  return () => {
    const { env } = process;
    process.env = { ...env, ...before };
    try {
      const next = read();
      // Without its file, a folder stands for the built-in agent, which has no rules and admits every member.
      if (next.folder || !settings.folder) return next;
      const remedy = "Put it back, or restart the bot to run the built-in agent.";
      throw new ThreadlingError("settings", `agent.json is gone from ${settings.folder}.`, remedy);
    } finally {
      process.env = env;
    }
  };
}

/** Returns the changes that need a restart, and so were left out. */
export function applySettings(settings: Settings, next: Settings): string[] {
  const fixed = Object.keys(FIXED) as (keyof typeof FIXED)[];
  const left = fixed.filter((key) => !isDeepStrictEqual(settings[key], next[key])).map((key) => FIXED[key]);
  const { access, secrets, limits } = settings;
  if (limits.concurrentRuns !== next.limits.concurrentRuns) left.push("limits.concurrentRuns");

  // A secret that was replaced may still be valid, so it stays masked.
  secrets.push(...next.secrets.filter((secret) => !secrets.includes(secret)));
  Object.assign(settings, next, Object.fromEntries(fixed.map((key) => [key, settings[key]])), {
    access: Object.assign(access, next.access),
    secrets,
    limits: { ...next.limits, concurrentRuns: limits.concurrentRuns },
  });
  return left;
}
