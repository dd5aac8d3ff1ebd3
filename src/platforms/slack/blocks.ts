import type { KnownBlock, PlainTextElement } from "@slack/web-api";
import type { FileData } from "../../agent/tool.ts";
import { hasCode } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { clip } from "../../lib/text.ts";
import type { Button, Plan, Post } from "../../port/platform.ts";
import { caption } from "../common/form-controls.ts";
import { taggedIn } from "../common/markdown.ts";
import { defused, inertName, notifying } from "./markup.ts";
import { richText } from "./rich-text.ts";

/** At three bytes a character, this and the preview stay under the 11,000 bytes at which Slack has refused messages. */
export const MESSAGE_CHARS = 3000;
const PREVIEW_CHARS = 500;
/** Longer text, which only a private message or the App Home can be, is not parsed. */
const PARSED_CHARS = 12_000;
const PLAIN_CHARS = 30_000;
/** Slack makes up to two blocks of each heading, divider and table, and allows 50 blocks in a message. */
const MOST_BREAKS = 23;
const MOST_TASKS = 50;
const PLAN_RETRY_MS = 10 * MINUTE;
const TITLE_CHARS = 250;
const STATUSES = { running: "in_progress", done: "complete", failed: "error" } as const;

/** The start of the `action_id` of a button that opens a form. */
export const OPENS_FORM = "form";

export interface Content {
  /** For notifications. */
  text: string;
  blocks: KnownBlock[];
}

export interface Rendering {
  log: Log;
  markdown: boolean;
  /** Set when Slack refuses a plan block, so that each edit of a draft does not cost two requests in that workspace. */
  noPlansUntil?: number;
}

/** Markdown that could notify someone or load something. Code counts too, as Slack may not ignore it. */
const UNSAFE_MARKDOWN = [
  /<[!@#\\]/, // a mention
  /@(here|channel|everyone|group)/i,
  /&#?\w+;/, // an entity, which could spell a mention
  /\](\((?!https?:\/\/)|:\s*[!@<\\])/, // a link to anything but a web page
  /!\[/, // a picture
];
const BREAK = /^[ \t>]*(#{1,6}\s|[-=*_|:][-=*_|: \t]*$)/gm;

/** Whether the text can go to Slack's own Markdown renderer untouched. */
const suitsMarkdown = (text: string): boolean =>
  text.length <= MESSAGE_CHARS &&
  !UNSAFE_MARKDOWN.some((pattern) => pattern.test(text)) &&
  (text.match(BREAK)?.length ?? 0) <= MOST_BREAKS;

/** Slack reads standard Markdown, so only what cannot be sent is changed. `render` deals with mentions. */
export const format = (markdown: string): string =>
  markdown.toWellFormed().replaceAll("\0", "\ufffd").replace(/\r\n?/g, "\n");

/** Slack looks for no mention in plain text. */
export const plain = (text: string, length: number): PlainTextElement => ({
  type: "plain_text",
  text: caption(text, length),
  emoji: false,
});

export const fileName = (file: FileData): string => inertName(file.name, 200) || "file";

/** Plain text cannot hold a tag, so the tags of `notify` go in a block after it. */
function plainBlocks(text: string, notify: string[]): KnownBlock[] {
  // Splits by code point. Each may take two of a section's 3,000 characters.
  const pieces = clip(text, PLAIN_CHARS).match(/.{1,1500}(?:\n|$)|.{1,1500}/gsu) ?? [];
  const sections = pieces.map(
    (piece): KnownBlock => ({
      type: "section",
      text: { type: "plain_text", text: piece.replace(/(?<=.)\n$/s, ""), emoji: false },
    }),
  );
  const tags = notify.map((id) => (id.startsWith("&") ? `<!subteam^${id.slice(1)}>` : `<@${id}>`)).join(" ");
  return tags ? [...sections, { type: "section", text: { type: "mrkdwn", text: tags, verbatim: true } }] : sections;
}

function richBlocks(text: string, notify: string[]): KnownBlock[] {
  const block = text.length <= PARSED_CHARS ? richText(text, notify) : undefined;
  return block ? [block] : plainBlocks(text, notify);
}

/** A tag that opens a text gets a block of its own, so that the rest keeps its tables. */
function formattedBlocks(text: string, notify: string[]): KnownBlock[] {
  const tag = /^<@\w+>\n\n(?=\S)/.exec(text)?.[0] ?? "";
  const rest = text.slice(tag.length);
  if (!suitsMarkdown(rest)) return richBlocks(text, notify);
  return [...(tag ? richBlocks(tag, notify) : []), { type: "markdown", text: rest }];
}

/** Slack does not document how it parses a title, so anything that could start a mention or a link is replaced. */
const planTitle = (text: string): string =>
  defused(clip(text, TITLE_CHARS).replaceAll("<", "‹").replaceAll(">", "›")).toWellFormed();

function plannedBlocks(text: string, { title, steps, lead, end }: Plan, notify: string[]): KnownBlock[] {
  const prose = (part: string): KnownBlock[] =>
    part.trim() ? formattedBlocks(part.replace(/^\n+/, "").trimEnd(), notify) : [];
  const tasks = steps.map((step, n) => ({
    type: "task_card" as const,
    task_id: String(n),
    title: planTitle(step.title),
    status: STATUSES[step.status],
  }));
  return [...prose(format(lead)), { type: "plan", title: planTitle(title), tasks }, ...prose(text.slice(end))];
}

function actions(buttons: Button[]): KnownBlock[] {
  const elements = buttons.map(({ action, label, style, opensForm }, index) => ({
    type: "button" as const,
    action_id: `${opensForm ? OPENS_FORM : "click"}:${index}`,
    value: action,
    text: plain(label, 75),
    style,
  }));
  return elements.length ? [{ type: "actions", elements }] : [];
}

/**
 * Sends a post in the best form that is safe, and as plain text if Slack refuses that.
 * The App Home and response URLs take no Markdown blocks.
 */
export async function render<T>(post: Post, options: Rendering, send: (content: Content) => Promise<T>): Promise<T> {
  const text = post.text.trim() ? format(post.text) : "…";
  // A list of approvers may hold the ids of other platforms too.
  const notify = taggedIn(text, post.notify).filter((id) => /^([UW]|&S)[A-Z0-9]+$/.test(id));
  const content = (blocks: KnownBlock[], preview = text): Content => ({
    text: notifying(clip(preview.trim(), PREVIEW_CHARS), PREVIEW_CHARS, notify),
    blocks: [...blocks, ...actions(post.buttons ?? [])],
  });
  const { plan } = post;
  if (plan && plan.steps.length <= MOST_TASKS && options.markdown && Date.now() >= (options.noPlansUntil ?? 0)) {
    try {
      // A notification has room for little, so it shows the answer and not the steps.
      const preview = text.slice(plan.end).trim() || plan.lead.trim() || text;
      return await send(content(plannedBlocks(text, plan, notify), preview));
    } catch (error) {
      if (!hasCode(error, "refused")) throw error;
      options.noPlansUntil = Date.now() + PLAN_RETRY_MS;
      options.log.warn({ problem: error.message }, "Slack refused a plan block, so its steps go as text");
    }
  }
  try {
    return await send(content((options.markdown ? formattedBlocks : richBlocks)(text, notify)));
  } catch (error) {
    if (!hasCode(error, "refused")) throw error;
    options.log.warn({ problem: error.message }, "Slack refused formatted text, so it goes as plain text");
    return send(content(plainBlocks(text, notify)));
  }
}
