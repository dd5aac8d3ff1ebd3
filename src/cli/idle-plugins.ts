// The bot's plug-ins without the bot, for commands that need their tools, prompts or checks.
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createAdmin } from "../bot/host/admin.ts";
import { createHosts, type HostFor } from "../bot/host/index.ts";
import type { Settings } from "../config/settings.ts";
import { removeFiles } from "../lib/files.ts";
import { silentLog as log } from "../lib/log.ts";
import { BUILTIN_PLATFORMS } from "../lib/schemas.ts";
import { Plugins, type UserCode } from "../loader/plugins.ts";
import { ToolServers } from "../mcp/index.ts";
import type { Host } from "../port/host.ts";
import type { Plugin } from "../port/plugin.ts";
import { storedCredentials } from "../store/credentials.ts";
import { openStore } from "../store/open.ts";
import { sharedWorkspace } from "../store/place.ts";
import type { Db } from "../store/schema.ts";

export interface IdlePlugins {
  /** Creates the plug-ins without starting them. Throws if the user's code is invalid. */
  create(user: UserCode): Plugin[];
  servers: Plugin;
  /** A scratch folder, in place of the bot's. */
  dataDir: string;
}

function notRunning(): never {
  throw new Error("The bot is not running.");
}

function idleHosts(
  settings: Settings,
  db: Db,
  signInStore: Db,
  plugins?: () => Plugin[],
): { hostFor: HostFor; servers: ToolServers } {
  const { secrets, secretKey, dataDir } = settings;
  const servers: ToolServers = new ToolServers({
    log,
    secrets,
    sharedWorkspace: sharedWorkspace(dataDir),
    signIn: { credentials: storedCredentials(signInStore), secretKey, baseUrl: "" },
    hostFor: (own) => hostFor("builtin", () => own),
  });
  const parts = { db, settings, log, platforms: [] };
  const admin = createAdmin({
    ...parts,
    agents: { at: notRunning },
    plugins: notRunning,
    authorityOf: notRunning,
    stopTask: notRunning,
    reload: notRunning,
    readHealth: notRunning,
  });
  const served = BUILTIN_PLATFORMS.filter((name) => settings[name]);
  const hostFor: HostFor = createHosts({ ...parts, served, servers, admin, plugins, wake: notRunning });
  return { hostFor, servers };
}

/** The host of one built-in plug-in, with the store and no servers. */
export const idleHost = (settings: Settings, db: Db, name: string): Host =>
  idleHosts(settings, db, db).hostFor("builtin", () => settings.options[name]);

/**
 * Starts each tool server for real, and no other plug-in. Plug-ins read `db`, or else an empty store. Nobody is signed
 * in to a server, since renewing a token here would invalidate the running bot's.
 */
export async function withIdlePlugins<T>(
  given: Settings,
  work: (plugins: IdlePlugins) => Promise<T>,
  db?: Db,
): Promise<T> {
  const scratch = await openStore({ file: ":memory:" });
  const dataDir = await mkdtemp(join(tmpdir(), "threadling-idle-"));
  const settings = { ...given, dataDir };
  let made: Plugin[] = [];
  const { hostFor, servers } = idleHosts(settings, db ?? scratch.db, scratch.db, () => made);
  function create(user: UserCode): Plugin[] {
    made = new Plugins(settings, user, hostFor).all;
    return made;
  }
  try {
    servers.open(settings.servers);
    return await work({ create, servers, dataDir });
  } finally {
    await servers.stop();
    await Promise.all([scratch.close(), removeFiles(dataDir)]);
  }
}
