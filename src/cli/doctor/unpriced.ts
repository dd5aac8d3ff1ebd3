import type { Settings } from "../../config/settings.ts";
import { type ModelSettings, modelNamed } from "../../models/settings.ts";

/** The models that may answer where a `dailyCost` holds, and that it cannot count for want of a price. */
export function unpricedModels(settings: Settings): string[] {
  const { limits, agents } = settings;
  const everywhere = limits.dailyCost !== null;
  const channels = Object.values(settings.channels).filter((own) => everywhere || own.limits?.dailyCost != null);
  // A schedule, webhook or watch can bring any agent into a channel.
  const names = [
    ...(everywhere ? [undefined] : []),
    ...channels.map(({ model, agent }) => model ?? (agent && agents[agent]?.model)),
    ...Object.values(everywhere || channels.length ? agents : {}).flatMap(({ model }) => model ?? []),
  ];
  const withFallbacks = (model: ModelSettings): ModelSettings[] =>
    model.fallback ? [model, ...withFallbacks(modelNamed(settings, model.fallback))] : [model];
  const models = names.flatMap((name) => withFallbacks(name ? modelNamed(settings, name) : settings.model));
  return [...new Set(models.filter(({ price }) => !price).map(({ id, name = id }) => name))];
}
