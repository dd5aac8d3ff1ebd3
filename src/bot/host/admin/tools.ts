// An agent's tools, each with the rules that decide its calls.
import type { AgentConfig } from "../../../agent/loop.ts";
import { decidingRule, matches, ruleFor } from "../../../agent/rules.ts";
import type { Person, Scope } from "../../../agent/scope.ts";
import type { Toolkit } from "../../../agent/tool.ts";
import { joinKits, kitOf } from "../../../agent/toolkit.ts";
import type { ToolInForce } from "../../../port/admin.ts";
import { scopeAt } from "../../../store/place.ts";
import type { AdminDependencies } from "./dependencies.ts";

/** No platform has a channel with this id, so it has no settings of its own. */
const ANY_CHANNEL = "any";

type Where = { channel?: string; agent?: string };

/** The agent that serves a channel, and the scope in which the viewer would get its tools. */
export function resolveAgent(deps: AdminDependencies, viewer: Person, where: Where = {}): [AgentConfig, Scope] {
  const place = { platform: deps.platforms[0]?.name ?? "", channel: where.channel ?? ANY_CHANNEL };
  return [deps.agents.at(place, where.agent), scopeAt(deps.settings.dataDir, place, viewer)];
}

/** Unlike a task's toolkit, this keeps the tools that are denied. */
export const openAllTools = async ({ toolboxes }: AgentConfig, scope: Scope): Promise<Required<Toolkit>> =>
  joinKits(await Promise.all(toolboxes.map((toolbox) => kitOf(toolbox, scope))));

export async function listTools(deps: AdminDependencies, viewer: Person, where?: Where): Promise<ToolInForce[]> {
  const [agent, scope] = resolveAgent(deps, viewer, where);
  const { rules } = agent;
  const unconditional = rules.filter(({ when }) => !when);
  return (await openAllTools(agent, scope)).tools.map((tool) => {
    const index = rules.indexOf(decidingRule(unconditional, tool, {}));
    const [rule, earlier] = [rules[index], index < 0 ? rules : rules.slice(0, index)];
    return {
      id: tool.id,
      description: tool.description,
      conditionalRules: earlier.filter(({ when, match }) => when && matches(match, tool.id)),
      rule,
      policy: ruleFor(unconditional, tool, {}).policy,
      varies: !rule && Boolean(tool.policyFor || tool.asksIfTainted),
      alwaysAsks: Boolean(tool.alwaysAsks),
    };
  });
}
