import type { Plugin } from "../../bot/plugin.ts";
import type { BuiltinHost } from "../host.ts";

export const documents = (_host: BuiltinHost): Plugin => ({ name: "documents" });
