import type { Plugin } from "../../bot/plugin.ts";
import type { BuiltinHost } from "../host.ts";

export const traces = (_host: BuiltinHost): Plugin => ({ name: "traces" });
