import type { Plugin } from "../../bot/plugin.ts";
import type { BuiltinHost } from "../host.ts";

export const webConsole = (_host: BuiltinHost): Plugin => ({ name: "console" });
