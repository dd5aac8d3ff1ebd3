// The agent, servers and rules that serve a task. A sub-task of another named agent is bound by both agents.
import type { AgentConfig } from "../../agent/loop.ts";
import type { ToolRule } from "../../agent/rules.ts";
import type { Place, Scope } from "../../agent/scope.ts";
import type { Settings } from "../../config/settings.ts";
import type { Task } from "../../store/shapes/thread.ts";
import { type Agents, identityAt, rulesAt } from "../agents.ts";

export type Served = Pick<Task, "agent" | "parent">;

const changesAgent = (task: Served): task is Served & Required<Pick<Served, "parent">> =>
  task.parent !== undefined && task.parent.agent !== task.agent;

/** A sub-task's `agent` is its parent's, since plug-ins offer tools by that name, and a schedule keeps it. */
export function identityOf(settings: Settings, place: Place, task: Served = {}): Pick<Scope, "agent" | "servers"> {
  const own = identityAt(settings, place, task.agent);
  if (!changesAgent(task)) return own;
  const parent = identityAt(settings, place, task.parent.agent);
  const servers = own.servers?.filter((name) => parent.servers?.includes(name) ?? true);
  return { ...parent, ...(servers && { servers }) };
}

export function rulesOf(settings: Settings, place: Place, task: Served): ToolRule[] {
  const own = rulesAt(settings, place, task.agent);
  if (!changesAgent(task)) return own;
  // The last rule matches no tool. It makes the tools' own policies count for an agent that has no rules.
  const narrowing = [...own, { match: "", policy: "deny" } as const].map(
    (rule): ToolRule => ({ ...rule, narrows: true }),
  );
  return [...rulesAt(settings, place, task.parent.agent), ...narrowing];
}

export function agentOf(agents: Agents, settings: Settings, place: Place, task: Served): AgentConfig {
  const own = agents.at(place, task.agent);
  if (!task.parent) return own;
  // A channel's model may be set to keep its text from other providers, so delegating to a named agent must not
  // override it.
  const hasOwnModel = settings.agents[task.agent ?? ""]?.model && !settings.channels[place.channel]?.model;
  return { ...(hasOwnModel ? own : agents.at(place, task.parent.agent)), prompt: own.prompt, twoReplies: false };
}
