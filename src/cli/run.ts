import { startApp } from "../app.ts";
import type { Settings } from "../config/settings.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { createLog } from "../lib/pino-log.ts";
import { botSettingsIn } from "../loader/settings.ts";
import type { Lifetime } from "./lifetime.ts";

const TO_CONNECT =
  "To serve Slack, set SLACK_BOT_TOKEN and SLACK_APP_TOKEN; for Discord, set DISCORD_TOKEN. `threadling init` shows how.";

/** Serves every platform that has a token, until a signal. */
export async function run(folder: string | undefined, lifetime: Lifetime, started: () => void): Promise<void> {
  const reread = (): Settings => botSettingsIn(folder);
  const settings = reread();
  if (!settings.slack && !settings.discord) return chatInstead(settings, lifetime);

  const log = await createLog(settings);
  lifetime.watch(log);
  if (lifetime.ending) return;
  void lifetime.ended.then(() => log.info({}, "Stopping. A second signal ends it at once"));
  const starting = startApp(settings, { log, reread });
  // The reload logs its own outcome.
  process.on("SIGHUP", () => starting.then((app) => (lifetime.ending ? [] : app.reload())).catch(() => {}));
  const app = await starting.catch((error: unknown) => {
    if (!lifetime.ending) throw error;
  });
  if (!app) return;
  started();
  log.info(served(settings), "Threadling is running");
  await lifetime.ended;
  await app.stop();
}

const served = (settings: Settings): Record<string, unknown> => ({
  platforms: (["slack", "discord"] as const).filter((name) => settings[name]),
  agent: settings.folder ?? "built-in",
  model: settings.model.id,
  servers: settings.servers.map(({ name }) => name),
  store: settings.databaseUrl ? "PostgreSQL" : settings.dataDir,
  http: `${settings.http.host}:${settings.http.port}`,
});

async function chatInstead(settings: Settings, lifetime: Lifetime): Promise<void> {
  // In a terminal chat, SIGHUP means that the terminal has closed, so it must end the process.
  process.removeAllListeners("SIGHUP");
  console.error(`No chat token is set, so this is the terminal chat.\n${TO_CONNECT}\n`);
  const { unused } = await (await import("./chat.ts")).openChat(settings, lifetime);
  if (!unused) return;
  throw new ThreadlingError(
    "settings",
    "There is no terminal and no input to chat with.",
    "Set a chat token, as above.",
  );
}
