// Opens tool servers with no bot around them. It imports no test runner, so that child processes can use it too.
import { dirname } from "node:path";
import { readInPlace } from "../../src/bot/read-file.ts";
import { silentLog } from "../../src/lib/log.ts";
import { NO_HEALTH } from "../../src/lib/no-health.ts";
import { ToolServers } from "../../src/mcp/index.ts";
import { BUILTIN_SERVERS } from "../../src/plugins/defaults.ts";
import { scopeAt } from "../../src/store/place.ts";

/** An entry as plain JSON. `withPlugins` completes it. */
export const builtin = (kind, { name = kind, scope, allowedTools, ...own } = {}) => ({
  type: "builtin",
  builtin: kind,
  name,
  scope: scope ?? "channel",
  allowedTools,
  options: { name, scope, ...own },
});

export const withPlugins = (entries) =>
  entries.map((entry) => (entry.builtin ? { ...entry, plugin: BUILTIN_SERVERS.all[entry.builtin] } : entry));

export function openServers(entries, given) {
  const dataDir = dirname(given.sharedWorkspace);
  const hostFor = (options) => ({
    options,
    servers,
    health: NO_HEALTH,
    readFile: (file, given) => readInPlace(file, given, []),
    scopeAt: (place, person) => scopeAt(dataDir, place, person),
  });
  const servers = new ToolServers({ log: silentLog, secrets: [], hostFor, ...given });
  servers.open(withPlugins(entries));
  return servers;
}
