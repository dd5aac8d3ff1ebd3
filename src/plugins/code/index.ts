import type { Plugin } from "../../bot/plugin.ts";
import type { ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";

export type CodeSettings = CommonSettings & { type: "code" };

export const code = (settings: CodeSettings, _options: ServerOptions): Plugin => ({ name: `server:${settings.name}` });
