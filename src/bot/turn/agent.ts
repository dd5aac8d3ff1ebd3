// The agent as one task runs it: its models held to the budgets and to the length of an answer, under today's rules.
import type { AgentConfig } from "../../agent/loop.ts";
import type { ModelConfig } from "../../agent/model.ts";
import { problemOf } from "../../lib/errors.ts";
import type { Task } from "../../store/shapes/thread.ts";
import { identityAt, rulesAt } from "../agents.ts";
import { type Meter, meteredModel, senderOf } from "../budget.ts";
import { ownerIdOf, type Thread } from "./thread.ts";
import type { TurnDependencies } from "./turn.ts";

export function meteredAgent(
  thread: Thread,
  task: Task,
  shorten: (answer: string) => Promise<string>,
  { db, settings, agents, metrics, notify }: TurnDependencies,
): AgentConfig {
  const { place } = thread;
  const sender = senderOf(place, ownerIdOf(task));
  const channel = place.direct ? place : { ...place, thread: undefined, private: undefined, title: undefined };
  const unstored = (error: unknown): void => thread.log.warn(problemOf(error), "A budget's warning was not stored");
  const meter: Meter = {
    db,
    settings,
    metrics,
    place,
    sender,
    agent: identityAt(settings, place, task.agent).agent,
    unsaved: () => thread.unsaved,
    charge: (charge) => thread.charge(sender, charge),
    warn: (id, text) => notify(id, channel, text).catch(unstored),
  };
  const limited = ({ model, fallback }: ModelConfig): Pick<ModelConfig, "model" | "fallback"> => ({
    model: {
      async *stream(request, signal) {
        const whole = yield* meteredModel(model, meter).stream(request, signal);
        // A request without tools is for a summary, which is never posted.
        return request.tools.length ? { ...whole, text: await shorten(whole.text) } : whole;
      },
    },
    fallback: fallback && { ...fallback, ...limited(fallback) },
  });

  const agent = agents.at(place, task.agent);
  return {
    ...agent,
    ...limited(agent),
    // After a reload, new rules hold from the next call.
    get rules() {
      return rulesAt(settings, place, task.agent);
    },
  };
}
