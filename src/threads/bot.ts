import type { Command } from "../core/chat.ts";
import type { Dispatcher } from "../core/dispatch.ts";
import type { IsWaking } from "../core/freeze.ts";
import type { Log } from "../core/log.ts";
import type { Metrics } from "../core/metrics.ts";
import type { Model } from "../core/model.ts";
import type { Platform } from "../core/platform.ts";
import type { Settings } from "../core/settings.ts";
import type { SignIns, Toolbox } from "../core/tools.ts";
import type { Db } from "../store/schema.ts";

export interface Replica {
  /** New at each start. */
  id: string;
  isWaking: IsWaking;
}

/** All that the threads are handed. */
export interface Bot {
  settings: Settings;
  db: Db;
  dispatcher: Dispatcher;
  platforms: ReadonlyMap<string, Platform>;
  model: Model;
  toolboxes: Toolbox[];
  signIns: SignIns;
  /** Beside the threads' own. */
  commands: Command[];
  /** Set where other processes share the store. */
  replica?: Replica;
  log: Log;
  metrics: Metrics;
}

export function platformOf(bot: Bot, name: string): Platform {
  const platform = bot.platforms.get(name);
  if (!platform) throw new Error(`The platform ${name} is not configured.`);
  return platform;
}
