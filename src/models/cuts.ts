// Some servers, such as Ollama, cut a prompt that exceeds their window and answer anyway. Only their token count shows it.

import {
  earlierCalls,
  type Model,
  type ModelEvent,
  type ModelRequest,
  OVERFLOW,
  PromptCut,
  type Reply,
  sumOf,
} from "../agent/model.ts";
import { randomId } from "../lib/ids.ts";
import type { Log } from "../lib/log.ts";
import { code } from "../lib/text.ts";
import { MODEL } from "./phrases.ts";

/** No server's window is this small, so a lower token count is no sign of a cut. */
export const SMALLEST_COUNT = 1000;
/** A server that drops whole messages may report far less than its window. This is the smallest usual default. */
const SMALLEST_WINDOW = 2048;
/** A server may keep this much of its window free when it cuts. */
const SPARE_TOKENS = 4;
/** Each match is at least one token: a word, or a few characters of a script without spaces. */
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,3}|\p{sc=Thai}{1,8}|[\p{L}\p{M}\p{N}]{1,24}/gu;

const REMEDY = MODEL.largerWindow();

/**
 * Wraps a model so that it throws `PromptCut` if the server cut the prompt. After that, `window` gives the real size.
 */
export function noticingCuts(model: Model, log: Log): Model {
  /** The most tokens that the server has reported for one prompt. */
  let mostRead = 0;
  let hasCut = false;
  const window = (): number | undefined => (hasCut ? Math.max(mostRead, SMALLEST_WINDOW) : undefined);

  function seemsCut(request: ModelRequest, { usage }: Reply): boolean {
    if (usage.estimated || usage.input < SMALLEST_COUNT) return false;
    mostRead = Math.max(mostRead, usage.input);
    return surelyExceeds(request, mostRead);
  }

  /**
   * A slight cut gives a plausible count. Suspect one if the count is the highest so far, and just at a power of two.
   */
  const fillsWindow = ({ usage: { input, estimated } }: Reply): boolean =>
    !estimated &&
    input >= Math.max(mostRead, SMALLEST_WINDOW - SPARE_TOKENS) &&
    2 ** Math.ceil(Math.log2(input)) - input <= SPARE_TOKENS;

  async function* stream(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent, Reply> {
    let reply = yield* model.stream(request, signal);
    const isShort = seemsCut(request, reply);
    if (!isShort && !fillsWindow(reply)) return reply;
    yield { type: "retract" };
    // A low count may only mean that the server omits cached tokens, so send the request again in a form that no cache
    // holds. That request is a few tokens longer, so its count rises unless the window is full.
    if (!hasCut) {
      const again = yield* model.stream(uncached(request), signal);
      const isStuck = !isShort && again.usage.input === reply.usage.input;
      reply = { ...again, usage: sumOf(reply.usage, again.usage) };
      if (!seemsCut(request, again) && !isStuck) return reply;
      yield { type: "retract" };
    }
    hasCut = true;
    log.warn(
      { model: request.model, window: window(), remedy: String(REMEDY) },
      "The model's server silently cut a prompt",
    );
    const message = MODEL.cutsPrompts({ model: code(request.model), tokens: mostRead });
    throw new PromptCut(OVERFLOW, message, REMEDY, reply.usage);
  }

  return { ...model, stream, window };
}

/** Underestimates on purpose, and ignores what a chat template may drop: reasoning, pictures and schemas. */
function surelyExceeds({ messages, tools }: ModelRequest, tokens: number): boolean {
  const texts = [
    ...tools.map(({ description }) => description),
    ...messages.map(({ text }) => text),
    ...earlierCalls({ messages }).map(({ args }) => JSON.stringify(args)),
  ];
  if (texts.reduce((bytes, text) => bytes + Buffer.byteLength(text), 0) / 5 <= tokens) return false;
  let words = 0;
  for (const text of texts) for (const _ of text.matchAll(WORD)) if (++words * 0.9 > tokens) return true;
  return false;
}

/** Changes the first message and the first tool, since a chat template may begin with either. */
function uncached({ messages, tools, ...rest }: ModelRequest): ModelRequest {
  const mark = `[${randomId().slice(0, 8)}] `;
  return {
    ...rest,
    messages: messages.map((one, n) => (n ? one : { ...one, text: mark + one.text })),
    tools: tools.map((one, n) => (n ? one : { ...one, description: mark + one.description })),
  };
}
