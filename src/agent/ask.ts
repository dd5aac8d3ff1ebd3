import { BotError, hasCode } from "../core/errors.ts";
import { OVERFLOW } from "../core/model.ts";
import type { Agent, AgentEvent } from "./agent.ts";
import { compact, replyOf, tokensIn, tokensOf } from "./compaction.ts";
import { toPrompt } from "./prompt.ts";
import { repeatWarning } from "./repeats.ts";

/** The rest of the window is left for the reply, and for the error in our estimate. */
const FULL = 0.8;
const MAX_COMPACTIONS = 3;

/** One step's request, with the thread compacted when it nears the context window or turns out to exceed it. */
export async function* askModel(agent: Agent, aside: boolean): AsyncGenerator<AgentEvent, void> {
  const warning = repeatWarning(agent.history);
  if (warning) yield { kind: "store", entries: [warning] };

  let window = agent.contextTokens;
  for (let compactions = 0; ; compactions++) {
    const { system, tools } = await agent.setup();
    agent.signal.throwIfAborted();
    const request = { model: agent.modelId, messages: toPrompt(system, agent.history, agent.vision), tools };
    const fixed = tokensIn(system) + tokensIn(JSON.stringify(tools));
    const size = fixed + tokensOf(agent.history);
    // Where the prompt and tools alone fill the window, no summary helps: let the provider judge.
    const fits = size <= window * FULL || compactions > 0 || size - fixed < window * (1 - FULL);
    try {
      if (fits) {
        const stream = agent.model.stream(request, agent.signal);
        const reply = aside ? await replyOf(stream) : yield* stream;
        yield { kind: "reply", reply: { kind: "reply", ...reply, ...(aside && { aside }) } };
        return;
      }
    } catch (error) {
      if (!hasCode(error, OVERFLOW)) throw error;
      window = Math.min(window, size);
    }
    const room = window * FULL - fixed;
    if (compactions === MAX_COMPACTIONS || (fits && room <= 0 && agent.history.length < 2)) throw tooLarge();
    yield await compact(agent, room, window);
  }
}

const tooLarge = (): BotError =>
  new BotError(
    OVERFLOW,
    "This does not fit the model's context window, even summarised.",
    "Say `reset` and send less at once, or ask an admin for a larger window or fewer tools.",
  );
