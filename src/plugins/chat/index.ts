import type { Plugin } from "../../bot/plugin.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import type { BuiltinHost } from "../host.ts";

export type ChatSettings = CommonSettings & { type: "chat" };

export const chat = (_host: BuiltinHost): Plugin => ({ name: "chat" });
