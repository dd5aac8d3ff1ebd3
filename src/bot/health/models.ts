// Each model reports its own requests, so a failure is never blamed on its fallback or its replacement.
import type { Model } from "../../agent/model.ts";
import type { Settings } from "../../config/settings.ts";
import { fault, ok } from "../../lib/check.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { Breakdown } from "../../models/breakdown.ts";
import { type ModelSettings, modelNamed } from "../../models/settings.ts";
import { KEEP_MS, type Reports } from "./reports.ts";

/** A refusal may be about one request, or about a setting such as `body`. This many in a row point to a setting. */
const REFUSALS = 3;
const DOCTOR_HINT = "`threadling doctor` tries it, and shows what its server says.";

interface Dependencies {
  health: Reports;
  settings: Settings;
}

export const nameOfModel = ({ name, id }: ModelSettings): string => (name && name !== id ? `${name} (${id})` : id);

/** A hash of every setting that could fix a failure, so that changing such a setting clears the old failure. */
export const idOfModel = ({ name, id, api, provider, endpointUrl, apiKey, headers, body }: ModelSettings): string =>
  idFrom(JSON.stringify([name, id, api, provider, endpointUrl, apiKey, headers, body]));

export function configuredModels(settings: Settings): ModelSettings[] {
  const chosen = [...Object.values(settings.channels), ...Object.values(settings.agents)].map(({ model }) => model);
  const declared = [settings.model, ...Object.values(settings.models)];
  const names = [...chosen, ...declared.map(({ fallback }) => fallback)].filter((name) => name !== undefined);
  const all = [...declared, ...names.map((name) => modelNamed(settings, name))];
  return [...new Map(all.map((model) => [idOfModel(model), model])).values()];
}

function reportAnswer({ health }: Dependencies, model: ModelSettings, id = idOfModel(model)): void {
  health.report("model", ok(nameOfModel(model), "Answered"), { id });
}

function reportFailure({ health, settings }: Dependencies, model: ModelSettings, cause: Breakdown): void {
  const id = idOfModel(model);
  // A request may outlast the reload that replaced its model.
  if (!configuredModels(settings).some((one) => idOfModel(one) === id)) return;
  const standIn = cause.isOutage && model.fallback ? ` Its fallback \`${model.fallback}\` is asked in its place.` : "";
  const finding = fault(nameOfModel(model), cause.message + standIn, `${cause.remedy} ${DOCTOR_HINT}`.trim());
  health.report("model", finding, { id, lastsMs: KEEP_MS });
}

const breakdownOf = (error: unknown): Breakdown | undefined =>
  error instanceof ThreadlingError && error.cause instanceof Breakdown ? error.cause : undefined;

export function reportingModel(deps: Dependencies, settings: ModelSettings, model: Model): Model {
  const id = idOfModel(settings);
  let refusals = 0;
  const stream: Model["stream"] = async function* (request, signal) {
    try {
      const reply = yield* model.stream(request, signal);
      refusals = 0;
      reportAnswer(deps, settings, id);
      return reply;
    } catch (error) {
      const cause = breakdownOf(error);
      if (cause && (cause.isCertain || ++refusals >= REFUSALS)) reportFailure(deps, settings, cause);
      throw error;
    }
  };
  return { ...model, stream };
}

/** Reports the outcome of a request other than a chat completion, such as one for embeddings. */
export async function reportingRequest<T>(deps: Dependencies, model: ModelSettings, request: Promise<T>): Promise<T> {
  try {
    const result = await request;
    reportAnswer(deps, model);
    return result;
  } catch (error) {
    const cause = breakdownOf(error);
    if (cause) reportFailure(deps, model, cause);
    throw error;
  }
}
