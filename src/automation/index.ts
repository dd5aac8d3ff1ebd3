import type { Command, Person, Place } from "../core/chat.ts";
import type { Route } from "../core/http.ts";
import type { Log } from "../core/log.ts";
import type { Platform, Triggers } from "../core/platform.ts";
import type { Settings } from "../core/settings.ts";
import type { ServerPrompts, Toolbox } from "../core/tools.ts";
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

export interface Automation {
  toolbox: Toolbox;
  commands: Command[];
  routes: Route[];
  start(): Promise<void>;
  stop(): void;
}

export function createAutomation(_deps: AutomationDeps): Automation {
  return { toolbox: { open: async () => ({ tools: [] }) }, commands: [], routes: [], start: async () => {}, stop() {} };
}
