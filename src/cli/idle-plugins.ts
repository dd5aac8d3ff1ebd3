// The bot's plug-ins without the bot, for commands that need to know its tools and prompts.
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createHost } from "../bot/host/index.ts";
import type { Settings } from "../config/settings.ts";
import { removeFiles } from "../lib/files.ts";
import { silentLog as log } from "../lib/log.ts";
import { BUILTIN_PLATFORMS } from "../lib/schemas.ts";
import { builtinPlugins } from "../plugins/index.ts";
import { startServers } from "../plugins/servers.ts";
import type { Plugin } from "../port/plugin.ts";
import { storedCredentials } from "../store/credentials.ts";
import { openStore } from "../store/open.ts";
import { sharedWorkspace } from "../store/place.ts";
import type { Db } from "../store/schema.ts";

export interface IdlePlugins {
  builtin: Plugin[];
  servers: Plugin[];
  /** A scratch folder, in place of the bot's. */
  dataDir: string;
}

function idle(): never {
  throw new Error("The bot is not running.");
}

/**
 * Starts each tool server for real, and no other plug-in. They read `db`, or else an empty store. Nobody is signed in
 * either way, since renewing a token would take it away from the bot.
 */
export async function withIdlePlugins<T>(
  settings: Settings,
  work: (plugins: IdlePlugins) => Promise<T>,
  db?: Db,
): Promise<T> {
  const { secrets, secretKey } = settings;
  const scratch = await openStore({ file: ":memory:" });
  const dataDir = await mkdtemp(join(tmpdir(), "threadling-idle-"));
  const signIn = { credentials: storedCredentials(scratch.db), secretKey, baseUrl: "" };
  const servers = startServers(settings.servers, { log, secrets, sharedWorkspace: sharedWorkspace(dataDir), signIn });
  try {
    const parts = { db: db ?? scratch.db, settings, log };
    const builtin = builtinPlugins({
      ...createHost({ ...parts, platforms: [], wake: idle }),
      ...parts,
      platforms: BUILTIN_PLATFORMS.filter((name) => settings[name]),
      mcp: servers.mcp,
      platform: () => undefined,
      agentAt: idle,
      automations: idle,
      stopTask: idle,
      reload: idle,
    });
    return await work({ builtin, servers: servers.plugins, dataDir });
  } finally {
    await Promise.all(servers.plugins.map((plugin) => plugin.stop?.()));
    await Promise.all([scratch.close(), removeFiles(dataDir)]);
  }
}
