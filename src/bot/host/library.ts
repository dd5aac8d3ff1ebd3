// Runs built-in plug-ins for the library, which has no bot. Their rows are in a store in memory.

import type { Scope } from "../../agent/scope.ts";
import type { Toolkit } from "../../agent/tool.ts";
import { joinKits, kitOf } from "../../agent/toolkit.ts";
import { embeddingsOf } from "../../models/embeddings.ts";
import type { Catalog } from "../../models/settings.ts";
import type { Host } from "../../port/host.ts";
import type { PluginExport } from "../../port/options.ts";
import type { Plugin } from "../../port/plugin.ts";
import { openCollection } from "../../store/collections.ts";
import { openIndex } from "../../store/indexes.ts";
import { openStore } from "../../store/open.ts";
import { readersOf, readInPlace } from "../read-file.ts";

interface LibraryPlugins {
  tools(scope: Scope): Promise<Toolkit>;
  stop(): Promise<void>;
}

/** Each plug-in comes with the part of its host that needs no store. */
export async function startPlugins(
  given: { plugin: PluginExport; host: Host }[],
  catalog: Catalog,
): Promise<LibraryPlugins> {
  const { db, close } = await openStore({ file: ":memory:" });
  const plugins: Plugin[] = [];
  for (const { plugin: exported, host: base } of given) {
    const host: Host = {
      ...base,
      collection: (name) => openCollection(db, "builtin", name),
      index: (name) => openIndex(db, "builtin", name),
      embeddings: embeddingsOf(catalog),
      readFile: (file, options) => readInPlace(file, options, readersOf(plugins)),
    };
    const plugin = typeof exported === "function" ? exported(host as Host<never>) : exported;
    plugins.push(plugin);
    await plugin.start?.(host);
  }
  return {
    tools: async (scope) => joinKits(await Promise.all(plugins.map((plugin) => kitOf(plugin, scope)))),
    async stop() {
      await Promise.all(plugins.map((plugin) => plugin.stop?.()));
      await close();
    },
  };
}
