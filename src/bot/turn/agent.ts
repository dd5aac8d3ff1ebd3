// The agent as one task runs it: inside the plug-ins' wrappers and the budgets, and under the current rules.
import type { AgentConfig } from "../../agent/loop.ts";
import type { ModelConfig } from "../../agent/model.ts";
import type { Place, Scope } from "../../agent/scope.ts";
import type { Settings } from "../../config/settings.ts";
import { problemOf } from "../../lib/errors.ts";
import type { Log } from "../../lib/log.ts";
import { wrapModel } from "../../models/wrap.ts";
import type { Host } from "../../port/host.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { Db } from "../../store/schema.ts";
import type { Sender } from "../../store/seen.ts";
import type { Charge } from "../../store/usage.ts";
import { type Agents, identityAt } from "../agents.ts";
import { budgetWrapper, type Meter, senderOf } from "../budget.ts";
import { modelWrappersFor } from "../host/around-model.ts";
import { toolWrapperFor } from "../host/around-tool.ts";
import type { Metrics } from "../metrics.ts";
import { agentOf, rulesOf, type Served } from "./serving.ts";

export interface RunningTask extends Served {
  place: Place;
  /** The person or trigger that is charged for the task. */
  ownerId: string;
  scope(): Scope;
  log: Log;
  charge(sender: Sender, charge: Charge): void;
  withUnsavedCharges: Meter["withUnsavedCharges"];
}

interface Dependencies {
  db: Db;
  settings: Settings;
  agents: Agents;
  plugins: readonly Plugin[];
  metrics: Metrics;
  health: Meter["health"];
  notify: Host["notify"];
}

export function agentForTask(task: RunningTask, deps: Dependencies): AgentConfig {
  const { settings, agents, plugins } = deps;
  const agent = agentOf(agents, settings, task.place, task);
  const meter = meterFor(task, deps);
  const wrapped = { scope: task.scope, log: task.log, secrets: agent.secrets };
  const wrapModels = ({ model, provider, host, fallback }: ModelConfig): Pick<ModelConfig, "model" | "fallback"> => ({
    // The budget is innermost, so it charges exactly the requests that reach the provider.
    model: wrapModel(model, [...modelWrappersFor(plugins, { provider, host }, wrapped), budgetWrapper(meter, model)]),
    fallback: fallback && { ...fallback, ...wrapModels(fallback) },
  });
  return {
    ...agent,
    ...wrapModels(agent),
    wrapTool: toolWrapperFor(plugins, wrapped),
    // After a reload, new rules hold from the next call.
    get rules() {
      return rulesOf(settings, task.place, task);
    },
  };
}

export function meterFor(task: RunningTask, { db, settings, metrics, health, notify }: Dependencies): Meter {
  const { place, log, withUnsavedCharges } = task;
  const sender = senderOf(place, task.ownerId);
  const { agent } = identityAt(settings, place, task.agent);
  const channel = place.direct ? place : { ...place, thread: undefined, private: undefined, title: undefined };
  return {
    db,
    settings,
    metrics,
    health,
    place,
    sender,
    withUnsavedCharges,
    charge: (usage, model) => task.charge(sender, { usage, model, agent }),
    warn: (id, text) =>
      notify(id, channel, text).catch((error) => log.warn(problemOf(error), "A budget's warning was not stored")),
  };
}
