import type { Person, Place } from "../core/chat.ts";
import type { Log } from "../core/log.ts";
import type { Platform, Triggers } from "../core/platform.ts";
import type { Settings } from "../core/settings.ts";
import type { ServerPrompts } from "../core/tools.ts";
import type { Db } from "../store/schema.ts";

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
