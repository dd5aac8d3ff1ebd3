// Why a server did not take a request, from its status and its words.

import { type ModelRequest, OVERFLOW } from "../agent/model.ts";
import { explain } from "../util/errors.ts";
import { code } from "../util/text.ts";
import type { ModelSettings } from "./index.ts";
import { isObject } from "./json.ts";

export type Diagnosis = [code: string, message: string, remedy: string, retry?: boolean | "once"];

export const LATER = "Try again in a moment.";

const TOO_LONG = new RegExp(
  [
    "context_length_exceeded|exceed_context_size|maximum (context|model|prompt) length|exceeds? the configured limit",
    "exceeds? (the )?(available |model's |maximum )*context|greater than the context length|context (length|size) (has been )?exceeded",
    "(prompt|input) is too long|exceeds the maximum number of tokens|reduce the length of the messages",
    "input validation error.{0,200}tokens.{0,200}must be (<=|\\\\u003c=)|input validation error.{0,200}must have less than",
  ].join("|"),
  "i",
);
const NO_CREDIT = /insufficient_quota|credit balance|insufficient (balance|credits)/i;
const BAD_KEY = /(invalid|incorrect|valid) api.?key|api.?key (is )?(not valid|invalid)/i;
const NO_MODEL = /model_not_(found|supported)|(unknown|invalid) model|model\b.{0,200}(not found|does not exist)/i;
const NO_VISION = /image|vision|multi-?modal|content.{0,20}must be a string/i;
const NO_TOOLS =
  /--jinja|enable-auto-tool-choice|(not|n't|that) support (tool|function)|(tools|tool use|(tool|function).call(s|ing))\W{1,3}(is |are )?(not |un)supported/i;

export function diagnose(
  { status, body }: { status: number; body: string },
  request: ModelRequest,
  settings: ModelSettings,
): Diagnosis {
  const model = code(request.model);
  const hasImages = request.messages.some((message) => message.role === "user" && message.images?.length);
  if (status === 402 || NO_CREDIT.test(body)) {
    return ["model-credit", "The model provider's account is out of credit.", "Add credit, or use another model."];
  }
  if (status === 429) return ["model-rate-limit", "The model provider is limiting requests.", LATER, true];
  if (status === 413 || TOO_LONG.test(body)) {
    const remedy = "Start a new thread, or set contextTokens in agent.json to the model's real context size.";
    return [OVERFLOW, "The conversation is too long for the model.", remedy];
  }
  if (status === 401 || status === 403 || BAD_KEY.test(body)) {
    const remedy = settings.endpointUrl
      ? "Check API_KEY in .env (HF_TOKEN for a Hugging Face host), and that it may use this model."
      : "Check that HF_TOKEN in .env may call Inference Providers, or that API_KEY is the provider's own key.";
    return ["model-key", `The model provider refused the key (HTTP ${status}).`, remedy];
  }
  if (hasImages && NO_VISION.test(body)) {
    const remedy = 'Use a model with vision, or set "vision" to false in agent.json.';
    return ["model-vision", `The model ${model} could not read a picture.`, remedy];
  }
  if (NO_TOOLS.test(body)) {
    const remedy = "Use a model that can. llama.cpp needs --jinja, and vLLM needs --enable-auto-tool-choice.";
    return ["model-tools", `The model ${model} cannot call tools.`, remedy];
  }
  if (status === 404 || NO_MODEL.test(body)) {
    const remedy = `Check MODEL_ID (or "model" in agent.json) and ${settings.endpointUrl ? "ENDPOINT_URL" : "PROVIDER"}.`;
    return ["model-not-found", `The model ${model} was not found.`, remedy];
  }
  if (status >= 500 || status === 408) {
    return ["model-unavailable", `The model's server has a fault (HTTP ${status}).`, LATER, true];
  }
  if (status < 400 || status === 405) {
    const remedy = "Check that ENDPOINT_URL is the base of an OpenAI-compatible API. Most end in /v1.";
    return ["model-endpoint", "The model's server did not answer with a chat stream.", remedy];
  }
  const remedy = "Try a new thread. If that fails too, run `threadling doctor`.";
  return ["model-refused", `The model's server refused the request (HTTP ${status}).`, remedy];
}

export function unreachable(cause: unknown, { endpointUrl }: ModelSettings): Diagnosis {
  const reason = isObject(cause) && typeof cause.code === "string" ? cause.code : explain(cause);
  const server = endpointUrl ? `The model's server at ${code(new URL(endpointUrl).host)}` : "The model provider";
  const what = reason === "ECONNREFUSED" ? "refused the connection" : `could not be reached (${reason})`;
  const remedy = endpointUrl ? "Check that it is running, and that ENDPOINT_URL is right." : "Check the network.";
  return ["model-unreachable", `${server} ${what}.`, remedy, true];
}
