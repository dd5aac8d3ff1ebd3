import type { Host } from "../bot/plugin.ts";
import type { Settings } from "../config/settings.ts";
import type { McpServers } from "../mcp/index.ts";
import type { Db } from "../store/schema.ts";

/** The public `Host`, and three things that no release promises to keep, so only built-in plug-ins get them. */
export interface BuiltinHost extends Host {
  settings: Settings;
  db: Db;
  mcp: McpServers;
}
