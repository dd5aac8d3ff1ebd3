import type { Quote } from "../../agent/history.ts";
import { fenced } from "../../util/text.ts";
import { escaped } from "./markup.ts";
import type { SlackAttachment, SlackNode } from "./wire.ts";

// Blocks and attachments become Slack's own markup, so that one reader serves them and message text alike.

const lines = (parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n");
const link = (url: string | undefined, label: string): string => (url ? `<${escaped(url)}|${label}>` : label);

function markupOf(node: SlackNode | string | null | undefined): string {
  if (!node || typeof node === "string") return escaped(node ?? "");
  const inner = (node.elements ?? []).map(markupOf);
  switch (node.type) {
    case "mrkdwn":
    case "plain_text":
      return String(node.text ?? "");
    case "text":
      return typeof node.style === "object" && node.style.code ? `\`${markupOf(node.text)}\`` : markupOf(node.text);
    case "raw_number":
      return markupOf(node.text ?? String(node.value));
    case "user":
      return `<@${node.user_id}>`;
    case "channel":
      return `<#${node.channel_id}>`;
    case "usergroup":
      return `<!subteam^${node.usergroup_id}>`;
    case "broadcast":
      return `<!${node.range}>`;
    case "emoji":
      return `:${node.name}:`;
    case "link":
    case "button":
      return node.url ? link(node.url, markupOf(node.text)) : "";
    case "rich_text_section":
      return inner.join("");
    case "rich_text_quote":
      return inner.join("").replace(/^/gm, "&gt; ");
    case "rich_text_preformatted":
      return fenced(inner.join(""));
    case "rich_text_list":
      return lines(inner.map((item, index) => `${node.style === "ordered" ? `${index + 1}.` : "-"} ${item}`));
    default: {
      const rows = (node.rows ?? []).map((row) => `| ${row.map(markupOf).join(" | ")} |`);
      const parts = [node.title, node.text, node.alt_text, node.fallback, ...(node.fields ?? []), node.accessory];
      return lines([...parts.map(markupOf), ...inner, ...rows]);
    }
  }
}

export const blocksMarkup = (blocks: SlackNode[] = []): string => lines(blocks.map(markupOf));

export function attachmentQuote(attachment: SlackAttachment): Quote {
  const { is_share, author_name, pretext, title, title_link, text, fields = [], footer, fallback } = attachment;
  const shared = attachment.message_blocks?.flatMap(({ message }) => message?.blocks ?? []) ?? [];
  const body = lines([
    pretext,
    title && link(title_link, title),
    text,
    ...fields.map((field) => [field.title, field.value].filter(Boolean).join(": ")),
    blocksMarkup([...(attachment.blocks ?? []), ...besides(text, shared)]),
  ]);
  if (is_share) return { kind: "forward", author: author_name, text: lines([body || fallback, footer]) };
  return { kind: "embed", text: lines([author_name, body || fallback, footer]) };
}

/** The composer sends a person's text a second time, as `rich_text` blocks. */
export const besides = (text: string | undefined, blocks: SlackNode[] = []): SlackNode[] =>
  text ? blocks.filter((block) => block.type !== "rich_text") : blocks;
