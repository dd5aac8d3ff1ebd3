import type { AgentConfig } from "../../agent/loop.ts";
import type { Place } from "../../agent/scope.ts";
import type { Toolkit } from "../../agent/tool.ts";
import { scopeAt } from "../../store/place.ts";
import type { View } from "./view.ts";

/** A channel that has no settings of its own. */
export const anyChannel = ({ host }: View): Place => ({ platform: host.platforms[0] ?? "", channel: "console" });

/** All that an agent's toolboxes hold for the viewer. Unlike a task's toolkit, it keeps the tools that are denied. */
export async function everyTool(
  { host, viewer }: View,
  agent: AgentConfig,
  place: Place,
): Promise<Required<Pick<Toolkit, "tools" | "problems">>> {
  const scope = scopeAt(host.settings.dataDir, place, viewer.person);
  const kits: Toolkit[] = await Promise.all(
    agent.toolboxes.map(({ tools = [] }) => (Array.isArray(tools) ? { tools } : tools(scope))),
  );
  return { tools: kits.flatMap(({ tools }) => tools), problems: kits.flatMap(({ problems = [] }) => problems) };
}
