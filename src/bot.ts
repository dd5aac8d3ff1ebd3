// The package `threadling/bot`. Every name that it exports is promised for good, unless it is marked as experimental.

import type { Tool } from "./agent/tool.ts";
import { startApp } from "./app.ts";
import type { Settings } from "./config/settings.ts";
import { ThreadlingError } from "./lib/errors.ts";
import { createLog } from "./lib/pino-log.ts";
import { suggest } from "./lib/suggest.ts";
import { botSettingsIn } from "./loader/settings.ts";
import type { PluginExport } from "./port/options.ts";
import type { Platform } from "./port/platform.ts";

export * from "./port/index.ts";

interface BotOptions {
  /** The agent's folder, as for `threadling run`. By default the current one. */
  folder?: string;
  /** Beside those in the folder's `tools/`. */
  tools?: Tool[];
  /** Each is a plug-in, or a function that makes one. */
  plugins?: PluginExport[];
  /** Beside Slack and Discord, which are served if their tokens are set. */
  platforms?: Platform[];
}

interface Bot {
  /** Reads the folder again, as SIGHUP does for `threadling run`. Resolves with the changes that need a restart. */
  reload(): Promise<string[]>;
  /** Gives running tools 20 seconds, leaves the rest for the next start, and ends all that the bot began. */
  stop(): Promise<void>;
}

const LISTS = ["tools", "plugins", "platforms"] as const;
const SHORTEST_MESSAGE = 600;

/** Reads the settings as `threadling run` does, and serves until `stop`. Signals are left to the caller. */
export async function startBot(options: BotOptions = {}): Promise<Bot> {
  checkOptions(options);
  const { folder, tools = [], plugins = [], platforms = [] } = options;
  const reread = (): Settings => botSettingsIn(folder);
  const settings = reread();
  const configured = (["slack", "discord"] as const).filter((name) => settings[name]);
  checkPlatforms(platforms, configured);
  const log = await createLog(settings);
  const app = await startApp(settings, { log, reread, platforms, plugins: [{ name: "startBot", tools }, ...plugins] });
  let stopping: Promise<void> | undefined;
  return {
    reload: app.reload,
    stop() {
      stopping ??= app.stop();
      return stopping;
    },
  };
}

function refuse(message: string, remedy: string): never {
  throw new ThreadlingError("options", message, remedy);
}

function checkOptions(options: BotOptions): void {
  if (Object(options) !== options) refuse("startBot takes an object.", "Write startBot({ folder }).");
  const known: string[] = ["folder", ...LISTS];
  for (const key of Object.keys(options)) {
    if (!known.includes(key)) refuse(`startBot has no option ${key}.`, suggest(key, known));
  }
  if (typeof (options.folder ?? "") !== "string") refuse("folder is not a path.", "Give it as a string.");
  for (const key of LISTS) if (!Array.isArray(options[key] ?? [])) refuse(`${key} is not a list.`, "Put it in [ ].");
}

function checkPlatforms(platforms: Platform[], configured: string[]): void {
  if (!platforms.length && !configured.length) {
    refuse("The bot has no platform to serve.", "Set Slack's or Discord's tokens in .env, or pass `platforms`.");
  }
  // Whoever writes on the platform "terminal" is an admin.
  const taken = new Set(["terminal", ...configured]);
  for (const platform of platforms) {
    const name = platform?.name ?? "";
    if (!/^[a-z][a-z\d-]*$/.test(name) || taken.has(name)) {
      refuse(
        `A platform cannot be named "${name}".`,
        "Give it a name of its own, in lower-case letters, digits and -.",
      );
    }
    taken.add(name);
    const missing = (["start", "stop", "post", "edit"] as const).find((key) => typeof platform[key] !== "function");
    if (missing)
      refuse(`The platform ${name} has no ${missing}.`, "docs/reference/platforms.md lists what each needs.");
    if (!(platform.messageChars >= SHORTEST_MESSAGE)) {
      refuse(`The platform ${name} has no fitting messageChars.`, `Give a number of ${SHORTEST_MESSAGE} or more.`);
    }
  }
}
