import type { Model, Reply, ToolDefinition } from "../agent/model.ts";
import { replyOf } from "../agent/model.ts";
import { type Check, fault, faultFrom, ok } from "../util/check.ts";
import { explain, hasCode, ThreadlingError } from "../util/errors.ts";
import { MINUTE, SECOND } from "../util/limits.ts";
import type { Log } from "../util/log.ts";
import type { ModelSettings } from "./index.ts";
import { createModel, type ModelOptions } from "./index.ts";

/** Long enough for a local server to load its model on the first request. */
const PATIENCE_MS = 2 * MINUTE;

const PING: ToolDefinition = {
  name: "ping",
  description: "Tests that tools work.",
  parameters: { type: "object", properties: { word: { type: "string" } }, required: ["word"] },
};

/** Whether the model answers, and whether it can call a tool. It makes one small request, with no retry. */
export async function checkModel(settings: ModelSettings, log: Log, options?: Partial<ModelOptions>): Promise<Check[]> {
  const model = createModel(settings, log, { retries: 0, stallMs: 30 * SECOND, ...options });
  const answers = ok("Model", `${settings.id} answers.`);
  try {
    return [answers, toolCheck(await askForCall(model, settings.id))];
  } catch (error) {
    if (hasCode(error, "model-tools")) return [answers, faultFrom("Tool calling", error)];
    if (error instanceof ThreadlingError) return [faultFrom("Model", error)];
    const detail = `The model did not finish a short answer: ${explain(error)}.`;
    return [fault("Model", detail, "Check the load on its server, or use a smaller model.")];
  }
}

function askForCall(model: Model, id: string): Promise<Reply> {
  const messages = [{ role: "user", text: 'Call the tool ping with the word "hello".' } as const];
  return replyOf(model.stream({ model: id, messages, tools: [PING] }, AbortSignal.timeout(PATIENCE_MS)));
}

const toolCheck = ({ calls }: Reply): Check =>
  calls.some((call) => call.name === PING.name && !call.problem)
    ? ok("Tool calling", "The model called a test tool.")
    : fault(
        "Tool calling",
        "The model was asked to call a test tool, and made no valid call.",
        "Use a model that is trained for tools. llama.cpp needs --jinja, and vLLM the model's --tool-call-parser.",
      );
