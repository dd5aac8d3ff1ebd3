import type { Settings } from "../../config/settings.ts";
import type { Log } from "../../lib/log.ts";
import type { Admin } from "../../port/admin.ts";
import type { Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Db } from "../../store/schema.ts";
import type { Agents } from "../agents.ts";

interface Dependencies extends Pick<Admin, "stopTask" | "reload"> {
  db: Db;
  settings: Settings;
  platforms: readonly Platform[];
  log: Log;
  agents: Agents;
  plugins(): readonly Plugin[];
}

export const createAdmin = ({ plugins, stopTask, reload }: Dependencies): Admin => ({
  automations: async () => (await Promise.all(plugins().map((plugin) => plugin.automations?.() ?? []))).flat(),
  stopTask,
  reload,
});
