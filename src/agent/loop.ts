import type { Agent, AgentEvent, Exit } from "./agent.ts";
import { askModel } from "./ask.ts";
import { settleCalls } from "./calls.ts";
import { exitOf } from "./exits.ts";
import type { Entry } from "./history.ts";
import { isStuck } from "./repeats.ts";
import { isRequest, openStep, sinceLastEnd } from "./history.ts";

const NUDGE: Entry = {
  kind: "notice",
  nudge: true,
  text: "Your answer was posted. If the task needs more work, call a tool now. Otherwise reply with one word.",
};

/**
 * Ask the model, run the tools it called, repeat. The caller adds each yielded entry to `agent.history` before it
 * asks for the next event. The loop keeps no state of its own, so it resumes from any stored history.
 */
export async function* runAgent(agent: Agent): AsyncGenerator<AgentEvent, Exit> {
  while (true) {
    const held = yield* settleCalls(agent);
    if (held) return held;

    const step = openStep(agent.history);
    const exit = step && exitOf(step);
    if (exit?.kind === "answer" && agent.twoReplies && usedTools(agent.history) && agent.stepsLeft() > 0) {
      yield { kind: "report", entries: [{ kind: "ended" }, NUDGE] };
    } else if (exit) {
      return exit;
    }

    yield { kind: "listen" };
    if (isStuck(agent.history)) return { kind: "stuck" };
    if (agent.stepsLeft() <= 0) return { kind: "limit" };

    yield* askModel(agent, isNudged(agent.history));
  }
}

const usedTools = (history: readonly Entry[]): boolean => sinceLastEnd(history).some(({ kind }) => kind === "started");

/** The next reply answers a nudge, and no person. */
function isNudged(history: readonly Entry[]): boolean {
  const isNudge = (entry?: Entry): boolean => entry?.kind === "notice" && entry.nudge === true;
  return isNudge(history.findLast((entry) => entry.kind === "reply" || isNudge(entry) || isRequest(entry)));
}
