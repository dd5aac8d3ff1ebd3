// Tells the model where it is, and how a chat differs from a script.
import { inert, tag } from "../agent/prompt.ts";
import type { Toolbox } from "../agent/tool.ts";
import type { Settings } from "../config/settings.ts";
import { clip } from "../lib/text.ts";
import type { Platform } from "../port/platform.ts";

export const surroundings = (settings: Pick<Settings, "mentions">, platforms: readonly Platform[]): Toolbox => ({
  async prompt({ place }) {
    const platform = platforms.find(({ name }) => name === place.platform);
    const { name, topic, link } = (await platform?.describe?.(place, { known: true }).catch(() => undefined)) ?? {};
    const where = place.direct ? "a DM" : `the channel ${inert(JSON.stringify(clip(name ?? place.channel, 100)))}`;
    return [
      "To mere thanks, call task_complete with no summary.",
      platform?.describe && settings.mentions === "people" && "<@ID> notifies a person.",
      `You are on ${place.platform}, in ${where}.${link ? ` Thread: ${link}` : ""}`,
      topic && tag("quoted", { kind: "topic" }, inert(clip(topic, 300))),
    ]
      .filter(Boolean)
      .join("\n");
  },
});
