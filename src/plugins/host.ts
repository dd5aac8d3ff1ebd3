import type { ServerPrompts } from "../agent/toolbox.ts";
import type { Person, Place } from "../bot/chat.ts";
import type { Platform, Triggers } from "../bot/platform.ts";
import type { Settings } from "../config/settings.ts";
import type { Db } from "../store/schema.ts";
import type { Log } from "../util/log.ts";

export interface AutomationDeps {
  settings: Settings;
  db: Db;
  log: Log;
  platforms: ReadonlyMap<string, Platform>;
  triggers: Triggers;
  prompts: ServerPrompts;
  /** Why someone may not use the bot there. Undefined: they are admitted. */
  refusalOf(person: Person, place: Place): string | undefined;
  isAdmin(person: Person, place: Place): boolean;
}
