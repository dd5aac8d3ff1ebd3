import { requireModel } from "../../config/index.ts";
import type { Settings } from "../../config/settings.ts";
import { type Check, fault, ok, warning } from "../../lib/check.ts";
import { silentLog } from "../../lib/log.ts";
import { checkModel, checkWindow } from "../../models/check.ts";
import { mayCut } from "../../models/presets.ts";
import { type ModelSettings, modelNamed } from "../../models/settings.ts";
import { askWindow } from "../../models/window.ts";

const nameOf = ({ name, id }: ModelSettings): string => name ?? id;

/** The agent's model, every named one, and those that channels and named agents give by id. One at a time, as a local server needs. */
export async function checkModels(settings: Settings): Promise<Check[]> {
  requireModel(settings);
  const others = new Set([
    ...Object.keys(settings.models).filter((name) => name !== settings.embeddings),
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
  if (checks[0]?.status !== "ok") return checks;
  const window = await askWindow(model);
  if (window) return [...checks, ...compareWindow(model, settings, window)];
  // A long prompt costs money.
  return mayCut(model) && checks.every(({ status }) => status === "ok")
    ? [...checks, ...(await checkWindow(model, model.contextTokens ?? settings.contextTokens, silentLog))]
    : checks;
}

/** Reports each `contextTokens` that applies to the model, and is larger than its server's window. */
function compareWindow(model: ModelSettings, settings: Settings, window: number): Check[] {
  const name = "Context window";
  // A top-level value would hold for the other models too.
  const isTopLevel = model.contextTokens === undefined && nameOf(model) === nameOf(settings.model);
  const places = [
    {
      where: isTopLevel ? "" : ` under models.${nameOf(model)}`,
      tokens: model.contextTokens ?? settings.contextTokens,
    },
  ];
  for (const [id, { model: own, agent = "", contextTokens: tokens }] of Object.entries(settings.channels)) {
    const used = own ?? settings.agents[agent]?.model ?? nameOf(settings.model);
    if (tokens && used === nameOf(model)) places.push({ where: ` under channels.${id}`, tokens });
  }
  // A hosted provider refuses a long prompt, and the bot recovers from that.
  const report = mayCut(model) ? fault : warning;
  const enlarge = mayCut(model)
    ? ", or give the server a larger window (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp)"
    : "";
  const findings = places
    .filter(({ tokens }) => tokens > window)
    .map(({ where, tokens }) =>
      report(
        name,
        `The server's window is ${window} tokens, but the bot counts on ${tokens}.`,
        `Set "contextTokens": ${window}${where} in agent.json${enlarge}.`,
      ),
    );
  return findings.length ? findings : [ok(name, `The server's window is ${window} tokens.`)];
}
