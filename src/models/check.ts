import {
  type ModelRequest,
  OVERFLOW,
  PICTURES_REFUSED,
  type Reply,
  replyOf,
  type ToolDefinition,
} from "../agent/model.ts";
import { type Check, fault, faultFrom, ok, warning } from "../lib/check.ts";
import { explain, hasCode, ThreadlingError } from "../lib/errors.ts";
import { randomId } from "../lib/ids.ts";
import { MINUTE, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
import { SMALLEST_COUNT } from "./cuts.ts";
import { createModel, type ModelOptions } from "./index.ts";
import type { ModelSettings } from "./settings.ts";

/** Long enough for a local server to load its model on the first request. */
const TIMEOUT_MS = 2 * MINUTE;

const PING: ToolDefinition = {
  name: "ping",
  description: "Tests that tools work.",
  parameters: { type: "object", properties: { word: { type: "string" } }, required: ["word"] },
};

const NO_CALL = fault(
  "Tool calling",
  "The model was asked to call a test tool, and made no valid call.",
  "Use a model that is trained for tools. llama.cpp needs --jinja, and vLLM the model's --tool-call-parser.",
);

/** More tokens than the 4,096 to which Ollama cuts by default. Each of these words is at least one. */
const LONG_PROMPT = { words: 6000, filler: "one two three four five six seven eight nine ten " };

/** 224 pixels a side, half yellow and half green. A model that guesses tends to say red or blue. */
const PICTURE = {
  type: "image/png",
  base64:
    "iVBORw0KGgoAAAANSUhEUgAAAOAAAADgAQMAAAAg4/iiAAAABlBMVEX/5gAAoABIMJyVAAAAKklEQVR42u3JMQEAAAwCIPuX3m7NAC9JuRIppZRSSimllFJKKaWUUkq5+VDcNHVf4OZlAAAAAElFTkSuQmCC",
};

type Options = Partial<ModelOptions>;

/** One request, with no retry. */
function send(
  settings: ModelSettings,
  log: Log,
  request: Omit<ModelRequest, "model">,
  options?: Options,
): Promise<Reply> {
  // `timeoutSeconds` bounds a silence, and a whole answer may take longer.
  const ms = TIMEOUT_MS + Math.ceil(settings.timeoutSeconds ?? 0) * SECOND;
  const model = createModel(settings, log, { retries: 0, ...options });
  return replyOf(model.stream({ model: settings.id, ...request }, AbortSignal.timeout(ms)));
}

const ask = (settings: ModelSettings, log: Log, text: string, options?: Options): Promise<Reply> =>
  send(settings, log, { messages: [{ role: "user", text }], tools: [PING] }, options);

/**
 * Some servers silently drop a picture, so the model must describe one. Rejects if the server fails for another reason.
 */
export async function readsPictures(settings: ModelSettings, log: Log): Promise<boolean> {
  const text = "Which two colours does this picture have? Answer with two English words.";
  try {
    const reply = await send(settings, log, { messages: [{ role: "user", text, images: [PICTURE] }], tools: [] });
    return /yellow/i.test(reply.text) && /green/i.test(reply.text) && !/\b(red|blue)\b/i.test(reply.text);
  } catch (error) {
    if (hasCode(error, PICTURES_REFUSED)) return false;
    throw error;
  }
}

/** Whether the model answers, and whether it can call a tool. */
export async function checkModel(settings: ModelSettings, log: Log, options?: Options): Promise<Check[]> {
  const answers = ok("Model", `${settings.id} answers.`);
  try {
    const { calls } = await ask(settings, log, 'Call the tool ping with the word "hello".', options);
    const hasCalled = calls.some((call) => call.name === PING.name && !call.problem);
    return [answers, hasCalled ? ok("Tool calling", "The model called a test tool.") : NO_CALL];
  } catch (error) {
    if (hasCode(error, "model-tools")) return [answers, faultFrom("Tool calling", error)];
    if (error instanceof ThreadlingError) return [faultFrom("Model", error)];
    const detail = `The model did not finish a short answer: ${explain(error)}.`;
    return [fault("Model", detail, "Check the load on its server, or give it a longer `timeoutSeconds`.")];
  }
}

/**
 * Checks that the server reads all of a long prompt: by its token count, or else by whether the model finds a word from
 * the prompt's start.
 */
export async function checkWindow(settings: ModelSettings, contextTokens: number, log: Log): Promise<Check[]> {
  const name = "Context window";
  const remedy = `Give the server a window of ${contextTokens} tokens (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp), or lower "contextTokens".`;
  const words = Math.min(LONG_PROMPT.words, Math.floor(contextTokens * 0.07) * 10);
  // New each time, since some servers do not count what they had cached.
  const word = `w${randomId().slice(0, 6)}`;
  const text = `The word is "${word}".\n${LONG_PROMPT.filler.repeat(words / 10)}\nCall the tool ping with the word from the first line.`;
  try {
    const { usage, calls } = await ask(settings, log, text);
    const counted = usage.estimated || usage.input < SMALLEST_COUNT ? undefined : usage.input;
    if (counted && counted < words * 0.9) {
      return [fault(name, `The server silently cut a prompt of over ${words} tokens to ${counted}.`, remedy)];
    }
    if (counted || JSON.stringify(calls).includes(word))
      return [ok(name, `A prompt of ${words} words was read whole.`)];
    return [
      warning(name, `The model missed the start of a prompt of ${words} words, so the server may cut it.`, remedy),
    ];
  } catch (error) {
    if (hasCode(error, OVERFLOW)) return [warning(name, `The server refuses a prompt of ${words} words.`, remedy)];
    return [warning(name, `A long prompt could not be tried. ${explain(error)}`)];
  }
}
