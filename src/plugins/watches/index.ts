import type { Plugin } from "../../bot/plugin.ts";
import type { BuiltinHost } from "../host.ts";

export const watches = (_host: BuiltinHost): Plugin => ({ name: "watches" });
