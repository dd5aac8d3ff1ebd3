import type { APIEmbed, APIMessage } from "discord.js";

/** What a message, and the snapshot of a forwarded one, can show. */
export type Content = Pick<APIMessage, "content" | "embeds" | "components" | "mentions" | "sticker_items" | "poll">;

export interface Names {
  user(id: string): string | undefined;
  role(id: string): string | undefined;
  channel(id: string): string | undefined;
}

const TAG = /<(@!?|@&|#|a?:\w{1,32}:|\/[^<>:\n]{1,100}:|t:)(-?\d{1,20})(?::[a-zA-Z])?>/g;

/** Discord's tags as people typed and see them. */
export function asTyped(text: string, names: Names): string {
  return text.replace(TAG, (tag, kind: string, id: string) => {
    if (kind === "@&") return `@${names.role(id) ?? id}`;
    if (kind.startsWith("@")) return `@${names.user(id) ?? id}`;
    if (kind === "#") return `#${names.channel(id) ?? id}`;
    if (kind === "t:") return new Date(Number(id) * 1000).toJSON() ?? tag;
    return kind.startsWith("/") ? kind.slice(0, -1) : kind.replace(/^a/, "");
  });
}

/** Without the bot's tags that open or end it. */
export function withoutTags(text: string, tags: string[]): string {
  let rest = text.trim();
  for (;;) {
    const opening = tags.find((tag) => rest.startsWith(tag));
    const closing = tags.find((tag) => rest.endsWith(tag));
    if (opening)
      rest = rest
        .slice(opening.length)
        .replace(/^[,:](?=\s|$)/, "")
        .trimStart();
    else if (closing) rest = rest.slice(0, -closing.length).trimEnd();
    else return rest;
  }
}

/** The text of everything but the content: embeds, layout components, a poll and stickers. */
export function extrasOf({ embeds = [], components = [], poll, sticker_items = [] }: Content): string {
  return [
    ...embeds.flatMap(embedLines),
    ...components.flatMap(componentLines),
    poll && `Poll: ${poll.question.text} (${poll.answers.map((answer) => answer.poll_media.text).join(" / ")})`,
    ...sticker_items.map(({ name }) => `Sticker: ${name}`),
  ]
    .filter(Boolean)
    .join("\n");
}

function embedLines({ author, title, url, description, fields = [], footer }: APIEmbed): (string | undefined)[] {
  return [author?.name, title, url, description, ...fields.map(({ name, value }) => `${name}: ${value}`), footer?.text];
}

function componentLines(component: object): string[] {
  if ("content" in component) return [String(component.content)];
  return "components" in component ? (component.components as object[]).flatMap(componentLines) : [];
}
