import type { Report } from "../lib/report.ts";
import { type ModelSettings, modelNamed } from "../models/settings.ts";
import type { Settings } from "./settings.ts";

/** Refuses each `dailyCost` under which a model without a price may answer, since the budget could not count it. */
export function checkPrices(settings: Omit<Settings, "secrets">, report: Report): void {
  const { limits, agents, channels } = settings;
  // A schedule, webhook or watch can bring any agent into a channel.
  const ofAgents = Object.values(agents).flatMap(({ model }) => model ?? []);
  const modelAt = ({ model, agent }: Settings["channels"][string]): string | undefined =>
    model ?? (agent && agents[agent]?.model);

  /** An undefined name stands for the default model. */
  function check(path: string[], names: (string | undefined)[]): void {
    const models = new Set<ModelSettings>(names.map((name) => (name ? modelNamed(settings, name) : settings.model)));
    for (const { fallback } of models) if (fallback) models.add(modelNamed(settings, fallback));
    const unpriced = new Set([...models].filter(({ price }) => !price).map(({ id, name = id }) => name));
    if (!unpriced.size) return;
    report(
      [...path, "limits", "dailyCost"],
      `cannot count a model that has no price: ${[...unpriced].join(", ")}`,
      'Give each a "price" under "models" ({ "input": 0, "output": 0 } if it is free), or use "dailyTokens".',
    );
  }

  const speech = settings.transcription ? settings.models[settings.transcription] : undefined;
  const hasBudget = [limits, ...Object.values(channels).map((own) => own.limits)].some((one) => one?.dailyCost);
  if (hasBudget && speech && !speech.price && speech.pricePerMinute === undefined) {
    const path = ["models", speech.name ?? "", "pricePerMinute"];
    report(
      path,
      'is missing, and "dailyCost" cannot count recordings without it',
      "Give it, as 0 if the model is free.",
    );
  }

  // A budget of 0 refuses every request, so it needs no price.
  if (limits.dailyCost) check([], [undefined, ...Object.values(channels).map(modelAt), ...ofAgents]);
  for (const [id, own] of Object.entries(channels)) {
    if (own.limits?.dailyCost) check(["channels", id], [modelAt(own), ...ofAgents]);
  }
}
