// Whether models and tool servers work. It goes by what the bot has seen, and so costs no model request.

import type { Person } from "../../../agent/scope.ts";
import { serverOf } from "../../../agent/tool.ts";
import { chatModelsOf } from "../../../models/settings.ts";
import type { BotHealth } from "../../../port/admin.ts";
import { findLastRequests } from "../../../store/reports/models.ts";
import type { Reader } from "../../../store/reports/reader.ts";
import type { AdminDependencies } from "./dependencies.ts";
import { openAllTools, resolveAgent } from "./tools.ts";

export async function readHealth(deps: AdminDependencies, reader: Reader, viewer: Person): Promise<BotHealth> {
  const [models, servers] = await Promise.all([readModels(deps, reader), readServers(deps, viewer)]);
  const findings = await Promise.all(deps.plugins().map(async (plugin) => (await plugin.health?.()) ?? []));
  return { models, ...servers, plugins: findings.flat() };
}

async function readModels({ settings, agents }: AdminDependencies, reader: Reader): Promise<BotHealth["models"]> {
  const last = await findLastRequests(reader, ({ place, agent }) => agents.at(place, agent).modelId);
  const ids = new Set([settings.model.id, ...chatModelsOf(settings).map(({ id }) => id), ...last.keys()]);
  return [...ids].map((id) => ({ id, last: last.get(id) }));
}

/** A toolkit's problems do not name their server, so each server is opened alone, and compared with none at all. */
async function readServers(deps: AdminDependencies, viewer: Person): Promise<Pick<BotHealth, "servers" | "problems">> {
  const [agent, scope] = resolveAgent(deps, viewer);
  const problems = (await openAllTools(agent, { ...scope, servers: [] })).problems.map(String);
  const servers = deps.settings.servers.map(async ({ name }) => {
    const kit = await openAllTools(agent, { ...scope, servers: [name] });
    const tools = kit.tools.filter((tool) => serverOf(tool) === name).length;
    return { name, tools, problem: kit.problems.map(String).find((problem) => !problems.includes(problem)) };
  });
  return { servers: await Promise.all(servers), problems };
}
