// The agent that would serve a stored task now, put together as the bot does it.
import type { AgentConfig } from "../../agent/loop.ts";
import type { Person, Scope } from "../../agent/scope.ts";
import { serverOf, type Tool, type Toolbox } from "../../agent/tool.ts";
import { createAgents, identityAt } from "../../bot/agents.ts";
import type { Settings } from "../../config/settings.ts";
import type { Models } from "../../models/index.ts";
import { scopeAt } from "../../store/place.ts";
import type { StoredThread } from "../../store/threads.ts";
import type { RecordedCall } from "./recording.ts";
import type { StoredTask } from "./store.ts";

export interface Stage {
  settings: Settings;
  models: Models;
  toolboxes: Toolbox[];
  dataDir: string;
  /** In place of every task's own. */
  model?: string;
}

/** `past` holds the thread's calls up to the task's end. */
export function resolveAgentFor(
  { settings, models, toolboxes, dataDir, model }: Stage,
  { id, place, session }: StoredThread,
  task: StoredTask,
  person: Person,
  past: RecordedCall[],
): { agent: AgentConfig; scope: Scope } {
  // A trigger's own agent serves again, as does the agent that opened a thread. Otherwise the channel's current agent
  // does.
  const then = task.source ? task.agent : session.openedBy;
  const name =
    then && Object.hasOwn(settings.agents, then) && then !== identityAt(settings, place).agent ? then : undefined;
  const agent = createAgents(settings, models, [...toolboxes, { tools: behindSignIn(settings, past) }]).at(place, name);
  return {
    agent: { ...agent, ...(model !== undefined && models(model)) },
    scope: {
      ...scopeAt(dataDir, place, person, id),
      ...identityAt(settings, place, name),
      unattended: task.source !== null,
    },
  };
}

/**
 * Stand-ins for the recorded tools of servers that list their tools only after a sign-in, built from the recorded
 * calls.
 */
function behindSignIn({ servers }: Settings, past: RecordedCall[]): Tool[] {
  const names = servers.flatMap((server) => ("oauth" in server && server.oauth ? server.name : []));
  return past.flatMap(({ tool: id, name, readOnly }) => {
    if (!id || !names.includes(serverOf({ id }))) return [];
    const calls = past.filter(({ tool }) => tool === id);
    const properties = Object.fromEntries(calls.flatMap(({ args }) => Object.keys(args).map((key) => [key, {}])));
    const policy = calls.some(({ fate }) => fate === "ask") ? "ask" : "allow";
    const run = (): Promise<never> => Promise.reject(new Error("It answers only from a recording."));
    return { id, name, description: id, parameters: { type: "object", properties }, readOnly, policy, run };
  });
}
