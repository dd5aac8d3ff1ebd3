import type { Settings } from "../../../config/settings.ts";
import type { Admin } from "../../../port/admin.ts";
import type { Platform } from "../../../port/platform.ts";
import type { Plugin } from "../../../port/plugin.ts";
import type { Db } from "../../../store/schema.ts";
import type { Agents } from "../../agents.ts";
import type { AuthorityOf } from "../../waits/kind.ts";

export interface AdminDependencies extends Pick<Admin, "stopTask" | "reload" | "readHealth"> {
  db: Db;
  settings: Settings;
  platforms: readonly Platform[];
  agents: Agents;
  authorityOf: AuthorityOf;
  /** The plug-ins in force. */
  plugins(): readonly Plugin[];
}
