import type { Model } from "../agent/model.ts";
import type { SignIns, Toolbox } from "../agent/toolbox.ts";
import type { Command } from "../bot/chat.ts";
import type { IsWaking } from "../bot/freeze.ts";
import type { Metrics } from "../bot/metrics.ts";
import type { Platform } from "../bot/platform.ts";
import type { Settings } from "../config/settings.ts";
import type { WakeQueue } from "../queue/queue.ts";
import type { Db } from "../store/schema.ts";
import type { Log } from "../util/log.ts";

export interface Replica {
  /** New at each start. */
  id: string;
  isWaking: IsWaking;
}

/** All that the threads are handed. */
export interface Bot {
  settings: Settings;
  db: Db;
  dispatcher: WakeQueue;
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
