// Tells the model where it is, and under which name.
import { inert, tag } from "../agent/prompt.ts";
import type { Place, Scope } from "../agent/scope.ts";
import type { Toolbox } from "../agent/tool.ts";
import { SMALL_WINDOW } from "../agent/tools-in-view.ts";
import type { Settings } from "../config/settings.ts";
import { clip } from "../lib/text.ts";
import type { PlaceInfo, Platform } from "../port/platform.ts";

export function surroundings(
  settings: Pick<Settings, "mentions">,
  platforms: readonly Platform[],
  windowOf: (scope: Scope) => number,
): Toolbox {
  const platformAt = (place: Place): Platform | undefined => platforms.find(({ name }) => name === place.platform);
  const describe = async (place: Place): Promise<Partial<PlaceInfo>> =>
    (await platformAt(place)
      ?.describe?.(place, { known: true })
      .catch(() => undefined)) ?? {};
  const quoted = (name: string): string => inert(JSON.stringify(clip(name, 100)));
  return {
    async prompt({ place }) {
      const { name, topic, botName = "Threadling" } = await describe(place);
      const where = place.direct ? "a DM" : `the channel ${quoted(name ?? place.channel)}`;
      return [
        `You are on ${place.platform} as ${quoted(botName)}, in ${where}.`,
        platformAt(place)?.describe && settings.mentions === "people" && "To notify a person, copy their <@…> tag.",
        topic && tag("quoted", { kind: "topic" }, inert(clip(topic, 300))),
      ]
        .filter(Boolean)
        .join("\n");
    },
    // The link is not in `prompt`, which all threads of a channel share. A model with a small window gets no link,
    // since it would try to read it.
    async instructions(scope) {
      const { link } = windowOf(scope) < SMALL_WINDOW ? {} : await describe(scope.place);
      return link ? `Thread: ${link}` : "";
    },
  };
}
