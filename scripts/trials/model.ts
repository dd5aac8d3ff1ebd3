// The model that the command line names.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { requireModel } from "../../src/config/index.ts";
import { ThreadlingError } from "../../src/lib/errors.ts";
import { silentLog } from "../../src/lib/log.ts";
import { useNetwork } from "../../src/lib/network.ts";
import { loadSettings } from "../../src/loader/settings.ts";
import { checkModel } from "../../src/models/check.ts";
import { presetAt } from "../../src/models/presets.ts";
import { modelNamed } from "../../src/models/settings.ts";
import { askWindow } from "../../src/models/window.ts";

/** Reads no `.env`, whose key is for another server. */
function settingsAt({ endpointUrl, model }) {
  if (!model) throw new ThreadlingError("usage", "No model is named.", "Give its id at that server with --model.");
  const cwd = mkdtempSync(join(tmpdir(), "threadling-trial-"));
  try {
    const settings = loadSettings({ cwd, env: { ...process.env, ENDPOINT_URL: endpointUrl, MODEL_ID: model } });
    return { ...settings, model: { ...settings.model, api: presetAt(endpointUrl)?.api } };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

function settingsIn(folder, { model }, cwd) {
  const settings = loadSettings({ folder, cwd, env: process.env });
  return model ? { ...settings, model: modelNamed(settings, model) } : settings;
}

/** The settings that a trial takes from the user: never their chat tokens, tools or store. Rejects unless the model answers. */
export async function chooseModel(folder, flags, cwd) {
  if (folder && flags.endpointUrl) {
    throw new ThreadlingError("usage", "Both a folder and --endpoint-url are given.", "Give one of them.");
  }
  const settings = flags.endpointUrl ? settingsAt(flags) : settingsIn(folder, flags, cwd);
  requireModel(settings);
  const { network, secrets, vision, exit } = settings;
  // A fallback's answers would count as this model's.
  const { fallback: _, ...model } = settings.model;
  if (flags.temperature !== undefined) model.body = { ...model.body, temperature: flags.temperature };

  await useNetwork(network);
  const [{ status, detail, remedy }] = await checkModel(model, silentLog);
  if (status === "fault") throw new ThreadlingError("model", detail, remedy);
  const told = flags.endpointUrl ? await askWindow(model) : model.contextTokens;
  model.contextTokens = flags.contextTokens ?? told ?? settings.contextTokens;
  return { model, models: { [model.name ?? model.id]: model }, network, secrets, vision, exit };
}
