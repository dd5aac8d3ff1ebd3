import type { Plugin } from "../../bot/plugin.ts";
import type { ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";

export type WebSettings = CommonSettings & { type: "web"; allowHosts: string[] };

export const web = (settings: WebSettings, _options: ServerOptions): Plugin => ({ name: `server:${settings.name}` });
