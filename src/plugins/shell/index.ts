import type { Plugin } from "../../bot/plugin.ts";
import type { ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";

export type ShellSettings = CommonSettings & { type: "shell" };

export const shell = (settings: ShellSettings, _options: ServerOptions): Plugin => ({
  name: `server:${settings.name}`,
});
