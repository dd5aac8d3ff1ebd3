// Mounts a built-in plug-in as a tool server. Its tools get the entry's name as a prefix, and obey the entry's
// `allowedTools` and `scope`.

import type { Scope } from "../agent/scope.ts";
import type { Tool } from "../agent/tool.ts";
import { kitOf, mapTools } from "../agent/toolkit.ts";
import { type Check, ok } from "../lib/check.ts";
import type { Host } from "../port/host.ts";
import { builtinHealth } from "./health.ts";
import type { ServerPlugin } from "./running.ts";
import { checkAllowed, type ServerOptions } from "./server.ts";
import type { BuiltinSettings } from "./settings.ts";
import { nameOf, prefixOf } from "./tools.ts";

const NOBODY = { id: "doctor", name: "doctor", standing: "member" as const, groups: [] };

export function mountBuiltin(
  entry: BuiltinSettings,
  host: Host,
  { names, sharedWorkspace }: ServerOptions,
): ServerPlugin {
  const { name: server, scope: sharing, allowedTools } = entry;
  const plugin = typeof entry.plugin === "function" ? entry.plugin(host as Host<never>) : entry.plugin;
  const ownName = ({ id }: Tool): string => id.slice(id.indexOf("/") + 1);

  function adopt(tool: Tool): Tool | undefined {
    const name = ownName(tool);
    if (allowedTools && !allowedTools.includes(name)) return undefined;
    const adopted = { ...tool, id: `${server}/${name}`, name: nameOf(prefixOf(server, names), name), bundled: true };
    if (sharing !== "shared") return adopted;
    const { run, readsFiles } = tool;
    return {
      ...adopted,
      run: (args, context) => run(args, { ...context, workspace: sharedWorkspace }),
      readsFiles: readsFiles && ((args, scope) => readsFiles(args, { ...scope, workspace: sharedWorkspace })),
    };
  }

  const anyScope = (): Scope => host.scopeAt({ platform: "terminal", channel: "doctor" }, NOBODY);

  async function check(): Promise<Check[]> {
    const own = await plugin.check?.();
    const { tools } = await kitOf(plugin, anyScope());
    const misspelt = tools.length > 0 && checkAllowed(entry, (name) => tools.some((tool) => ownName(tool) === name));
    if (misspelt) return [misspelt, ...(own ?? []).filter(({ name }) => name !== misspelt.name)];
    return own ?? [ok(`Tool server ${server}`, `${tools.filter(adopt).length} tools`)];
  }

  const mounted = mapTools(plugin, adopt);
  return Object.create(mounted, {
    health: { value: builtinHealth(server, async () => kitOf(mounted, anyScope())) },
    start: { value: () => plugin.start?.(host) },
    check: { value: check },
  });
}
