import { requireModel } from "../../config/index.ts";
import type { Settings } from "../../config/settings.ts";
import { type Check, fault, ok, warning } from "../../lib/check.ts";
import { explain } from "../../lib/errors.ts";
import { silentLog } from "../../lib/log.ts";
import { checkModel, checkWindow, readsPictures } from "../../models/check.ts";
import { checkTranscription } from "../../models/check-speech.ts";
import { mayCut } from "../../models/presets.ts";
import { chatModelsOf, type ModelSettings, modelNamed } from "../../models/settings.ts";
import { askWindow } from "../../models/window.ts";

const nameOf = ({ name, id }: ModelSettings): string => name ?? id;

/**
 * The agent's model, every named one, and those that channels and named agents give by id. One at a time, as a local
 * server needs.
 */
export async function checkModels(settings: Settings): Promise<Check[]> {
  requireModel(settings);
  const others = new Set([
    ...chatModelsOf(settings).map(nameOf),
    ...[...Object.values(settings.channels), ...Object.values(settings.agents)].flatMap(({ model }) => model ?? []),
  ]);
  others.delete(nameOf(settings.model));
  const checks = await checkOne(settings.model, settings);
  for (const name of others) {
    const found = await checkOne(modelNamed(settings, name), settings);
    checks.push(...found.map((check) => ({ ...check, name: `${check.name} (${name})` })));
  }
  if (settings.transcription) checks.push(await checkTranscription(modelNamed(settings, settings.transcription)));
  return checks;
}

async function checkOne(model: ModelSettings, settings: Settings): Promise<Check[]> {
  const checks = await checkModel(model, silentLog);
  if (checks[0]?.status !== "ok") return checks;
  const window = await askWindow(model);
  if (window) checks.push(...compareWindow(model, settings, window));
  // Measuring the window takes a long prompt, so only servers that may truncate silently get that test.
  else if (mayCut(model) && checks.every(({ status }) => status === "ok"))
    checks.push(...(await checkWindow(model, model.contextTokens ?? settings.contextTokens, silentLog)));
  return [...checks, await checkPictures(model, settings)];
}

const modelAt = (settings: Settings, { model, agent = "" }: Settings["channels"][string]): string =>
  model ?? settings.agents[agent]?.model ?? nameOf(settings.model);

/** Whether the settings send the model pictures anywhere. A fallback model gets pictures only by its own `vision`. */
function getsPictures(model: ModelSettings, settings: Settings): boolean {
  const name = nameOf(model);
  const elsewhere = [{}, ...Object.keys(settings.agents).map((agent) => ({ agent }))];
  const places: Settings["channels"][string][] = [...elsewhere, ...Object.values(settings.channels)];
  const used = places.filter((place) => modelAt(settings, place) === name);
  return used.length ? used.some(({ vision = model.vision ?? settings.vision }) => vision) : Boolean(model.vision);
}

async function checkPictures(model: ModelSettings, settings: Settings): Promise<Check> {
  const name = "Pictures";
  const isOn = getsPictures(model, settings);
  const isDefault = nameOf(model) === nameOf(settings.model);
  const where =
    isDefault && !model.name ? "" : model.name ? ` under models.${model.name}` : " for the channels that use it";
  const remedy = `Set "vision": ${!isOn}${where} in agent.json.`;
  try {
    const reads = await readsPictures(model, silentLog);
    if (reads === isOn)
      return ok(
        name,
        `The model ${reads ? "reads" : "does not read"} pictures, and \`vision\` is ${isOn ? "on" : "off"}.`,
      );
    const detail = reads
      ? "The model reads pictures, but `vision` is off, so people's screenshots are refused."
      : "`vision` is on, but the model could not say what a test picture shows.";
    return warning(name, detail, remedy);
  } catch (error) {
    return warning(name, `A picture could not be tried. ${explain(error)}`, "Run `threadling doctor` again.");
  }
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
  for (const [id, channel] of Object.entries(settings.channels)) {
    const tokens = channel.contextTokens;
    if (tokens && modelAt(settings, channel) === nameOf(model)) places.push({ where: ` under channels.${id}`, tokens });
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
