import { hasCode, ThreadlingError } from "../util/errors.ts";
import type { Agent, AgentEvent } from "./agent.ts";
import { compact, tokensIn, tokensOf } from "./compaction.ts";
import { type ModelRequest, OVERFLOW, type Reply, replyOf } from "./model.ts";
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
  for (let compactions = 0; compactions <= MAX_COMPACTIONS; compactions++) {
    const { system, tools } = await agent.setup();
    const fixed = tokensIn(system) + tokensIn(JSON.stringify(tools));
    const spoken = tokensOf(agent.history);
    // Where it is the prompt and the tools that fill the window, no summary helps: the provider may judge.
    const nearlyFull = fixed + spoken > window * FULL && spoken > window * (1 - FULL);
    if (!nearlyFull || compactions > 0) {
      const messages = toPrompt(system, agent.history, agent.vision);
      const reply = yield* replyTo(agent, { model: agent.modelId, messages, tools }, aside);
      if (reply) {
        yield { kind: "reply", reply: { kind: "reply", ...reply, ...(aside && { aside }) } };
        return;
      }
      window = Math.min(window, fixed + spoken);
    }
    if (compactions < MAX_COMPACTIONS) yield await compact(agent, window * FULL - fixed, window);
  }
  throw tooLarge();
}

/** Undefined when the request exceeds the context window. An aside's text is not shown. */
async function* replyTo(
  agent: Agent,
  request: ModelRequest,
  aside: boolean,
): AsyncGenerator<AgentEvent, Reply | undefined> {
  agent.signal.throwIfAborted();
  const stream = agent.model.stream(request, agent.signal);
  try {
    return aside ? await replyOf(stream) : yield* stream;
  } catch (error) {
    if (hasCode(error, OVERFLOW)) return undefined;
    throw error;
  }
}

const tooLarge = (): ThreadlingError =>
  new ThreadlingError(
    OVERFLOW,
    "This does not fit the model's context window, even summarised.",
    "Say `reset` and send less at once, or ask an admin for a larger window or fewer tools.",
  );
