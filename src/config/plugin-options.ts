// Reads a plug-in's options through the `OptionsSpec` that it declares.

import { homedir } from "node:os";
import { join } from "node:path";
import type { z } from "zod";
import { localUrl } from "../lib/http.ts";
import { PACKAGE_ROOT } from "../lib/package.ts";
import { below } from "../lib/report.ts";
import type { Deployment, OptionsContext, OptionsSpec, PluginExport } from "../port/options.ts";
import type { Settings } from "./settings.ts";

/** The lists in `plugins/`. The caller passes them in, so that the settings depend on no plug-in. */
export interface Builtins {
  plugins: Record<string, PluginExport>;
  servers: BuiltinServers;
}

export interface BuiltinServers {
  all: Record<string, PluginExport>;
  /** The servers that an agent gets if it lists none. */
  defaults: string[];
  /** The servers that the library refuses, since they need a chat. */
  botOnly: string[];
}

export const specOf = (plugin: PluginExport | undefined): OptionsSpec =>
  (typeof plugin === "function" && plugin.options) || {};

/** The top-level keys that hold these plug-ins' options. */
export const optionKeys = (plugins: Builtins["plugins"]): z.ZodRawShape =>
  Object.fromEntries(
    Object.entries(plugins).flatMap(([name, plugin]) => {
      const { schema } = specOf(plugin);
      return schema ? [[name, schema.optional()]] : [];
    }),
  );

/** `host.options` of each, by its name. */
export const readPluginOptions = (
  plugins: Builtins["plugins"],
  written: Record<string, unknown>,
  context: OptionsContext,
): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(plugins).map(([name, plugin]) => {
      const { read } = specOf(plugin);
      return [name, read ? read(written[name], { ...context, report: below(context.report, [name]) }) : written[name]];
    }),
  );

export const deploymentOf = ({ folder, http }: Pick<Settings, "folder" | "http">): Deployment => ({
  folder,
  http: { host: http.host, port: http.port, publicUrl: http.publicUrl },
  url: http.publicUrl ?? localUrl(http),
});

/** For the library, which serves no routes. */
export const NO_HTTP = { host: "127.0.0.1", port: 0 };

/** Where the bot's code, settings, secrets and data lie. A file is listed beside its folder, since it may be a link. */
export function listBotFiles(folder: string, dataDir: string): string[] {
  const names = [".env", "agent.json", "AGENTS.md", "PROMPT.md", "tools"];
  return [
    PACKAGE_ROOT,
    homedir(),
    dataDir,
    ...[process.cwd(), folder].flatMap((base) => [base, ...names.map((name) => join(base, name))]),
  ];
}
