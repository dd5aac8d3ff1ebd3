import { replyOf, type ToolDefinition } from "../agent/model.ts";
import { type Check, fault, faultFrom, ok } from "../util/check.ts";
import { explain, hasCode, ThreadlingError } from "../util/errors.ts";
import { MINUTE, SECOND } from "../util/limits.ts";
import type { Log } from "../util/log.ts";
import { createModel, type ModelOptions, type ModelSettings } from "./index.ts";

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

/** Whether the model answers, and whether it can call a tool. It makes one small request, with no retry. */
export async function checkModel(settings: ModelSettings, log: Log, options?: Partial<ModelOptions>): Promise<Check[]> {
  const model = createModel(settings, log, { retries: 0, stallMs: 30 * SECOND, ...options });
  const messages = [{ role: "user", text: 'Call the tool ping with the word "hello".' } as const];
  const request = { model: settings.id, messages, tools: [PING] };
  const answers = ok("Model", `${settings.id} answers.`);
  try {
    const { calls } = await replyOf(model.stream(request, AbortSignal.timeout(TIMEOUT_MS)));
    const hasCalled = calls.some((call) => call.name === PING.name && !call.problem);
    return [answers, hasCalled ? ok("Tool calling", "The model called a test tool.") : NO_CALL];
  } catch (error) {
    if (hasCode(error, "model-tools")) return [answers, faultFrom("Tool calling", error)];
    if (error instanceof ThreadlingError) return [faultFrom("Model", error)];
    const detail = `The model did not finish a short answer: ${explain(error)}.`;
    return [fault("Model", detail, "Check the load on its server, or use a smaller model.")];
  }
}
