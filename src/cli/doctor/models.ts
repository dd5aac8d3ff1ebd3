import { requireModel } from "../../config/index.ts";
import type { Settings } from "../../config/settings.ts";
import type { Check } from "../../lib/check.ts";
import { silentLog } from "../../lib/log.ts";
import { checkModel, checkWindow } from "../../models/check.ts";
import { presetAt } from "../../models/presets.ts";
import { type ModelSettings, modelNamed } from "../../models/settings.ts";

/** The agent's model, every named one, and those that channels and named agents give by id. One at a time, as a local server needs. */
export async function checkModels(settings: Settings): Promise<Check[]> {
  requireModel(settings);
  const nameOf = ({ name, id }: ModelSettings): string => name ?? id;
  const others = new Set([
    ...Object.keys(settings.models),
    ...[...Object.values(settings.channels), ...Object.values(settings.agents)].flatMap(({ model }) => model ?? []),
  ]);
  others.delete(nameOf(settings.model));
  const checks = await checkOne(settings.model, settings);
  for (const name of others) {
    const found = await checkOne(modelNamed(settings, name), settings);
    checks.push(...found.map((check) => ({ ...check, name: `${check.name} (${name})` })));
  }
  return checks;
}

async function checkOne(model: ModelSettings, settings: Settings): Promise<Check[]> {
  const checks = await checkModel(model, silentLog);
  // Hosted providers refuse a prompt that is too long, and a long one costs money.
  const mayCut =
    model.endpointUrl && !presetAt(model.endpointUrl)?.keys && checks.every(({ status }) => status === "ok");
  return mayCut
    ? [...checks, ...(await checkWindow(model, model.contextTokens ?? settings.contextTokens, silentLog))]
    : checks;
}
