import { requireModel } from "../../config/index.ts";
import type { Settings } from "../../config/settings.ts";
import type { Check } from "../../lib/check.ts";
import { silentLog } from "../../lib/log.ts";
import { checkModel, checkWindow } from "../../models/check.ts";
import { mayCut } from "../../models/presets.ts";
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
  // A long prompt costs money.
  return mayCut(model) && checks.every(({ status }) => status === "ok")
    ? [...checks, ...(await checkWindow(model, model.contextTokens ?? settings.contextTokens, silentLog))]
    : checks;
}
