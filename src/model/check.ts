import { BotError, explain, hasCode } from "../core/errors.ts";
import { MINUTE, SECOND } from "../core/limits.ts";
import type { Check, Log } from "../core/log.ts";
import type { Model, Reply, ToolDefinition } from "../core/model.ts";
import type { ModelSettings } from "../core/settings.ts";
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
  const answers: Check = { name: "Model", status: "ok", detail: `${settings.id} answers.` };
  try {
    return [answers, toolCheck(await askForCall(model, settings.id))];
  } catch (error) {
    return hasCode(error, "model-tools") ? [answers, fault("Tool calling", error)] : [fault("Model", error)];
  }
}

async function askForCall(model: Model, id: string): Promise<Reply> {
  const messages = [{ role: "user", text: 'Call the tool ping with the word "hello".' } as const];
  const stream = model.stream({ model: id, messages, tools: [PING] }, AbortSignal.timeout(PATIENCE_MS));
  for (;;) {
    const step = await stream.next();
    if (step.done) return step.value;
  }
}

function toolCheck({ calls }: Reply): Check {
  const name = "Tool calling";
  if (calls.some((call) => call.name === PING.name && !call.problem)) {
    return { name, status: "ok", detail: "The model called a test tool." };
  }
  return {
    name,
    status: "fault",
    detail: "The model was asked to call a test tool, and made no valid call.",
    remedy: "Use a model that is trained for tools. llama.cpp needs --jinja, and vLLM the model's --tool-call-parser.",
  };
}

function fault(name: string, error: unknown): Check {
  if (error instanceof BotError) return { name, status: "fault", detail: error.message, remedy: error.remedy };
  const detail = `The model did not finish a short answer: ${explain(error)}.`;
  return { name, status: "fault", detail, remedy: "Check the load on its server, or use a smaller model." };
}
