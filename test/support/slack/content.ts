/** An `ok: false` reply. `misuse` marks one that a careful client never provokes. */
export function refuse(code, misuse = true) {
  throw Object.assign(new Error(code), { slack: true, misuse });
}

export function* nodesOf(value) {
  if (!value || typeof value !== "object") return;
  if (!Array.isArray(value)) yield value;
  for (const child of Object.values(value)) yield* nodesOf(child);
}

const longer = (text, limit) => (text?.length ?? 0) > limit;
const repeats = (ids) => new Set(ids).size < ids.length;
const badOptions = (options) =>
  !options.length || options.length > 100 || options.some((o) => longer(o.text.text, 75) || longer(o.value, 150));

/** Stand for the icon that Slack draws beside a task. */
const MARKS = { pending: "○", in_progress: "⋯", complete: "✓", error: "✗" };

const BROKEN = {
  markdown: (node) => !node.text,
  plain_text: (node) => !node.text || longer(node.text, 3000),
  mrkdwn: (node) => !node.text || longer(node.text, 3000),
  text: (node) => !node.text,
  link: (node) => !URL.canParse(node.url),
  rich_text: (node) => !node.elements.length,
  rich_text_section: (node) => !node.elements.length,
  rich_text_preformatted: (node) => !node.elements.length,
  rich_text_quote: (node) => !node.elements.length,
  plan: ({ title, tasks }) => !title || !tasks.length || tasks.length > 50 || repeats(tasks.map((t) => t.task_id)),
  task_card: (node) => !node.title || !node.task_id || !MARKS[node.status],
  button: (node) => longer(node.text.text, 75) || longer(node.value, 2000) || longer(node.action_id, 255),
  actions: ({ elements }) => !elements.length || elements.length > 25 || repeats(elements.map((e) => e.action_id)),
  input: (node) => longer(node.label.text, 2000) || longer(node.hint?.text, 2000) || longer(node.block_id, 255),
  number_input: (node) => node.initial_value !== undefined && !/^-?[\d.]+$/.test(node.initial_value),
  datepicker: (node) => node.initial_date !== undefined && !/^\d{4}-\d\d-\d\d$/.test(node.initial_date),
  datetimepicker: (node) => node.initial_date_time !== undefined && !Number.isInteger(node.initial_date_time),
  static_select: (node) => (node.option_groups ?? [node]).some((group) => badOptions(group.options)),
  multi_static_select: (node) => BROKEN.static_select(node) || node.initial_options?.length === 0,
};

/** Slack makes a block of each heading, divider and table in a Markdown block, and of each stretch between them. */
function blockCount(block) {
  if (block.type !== "markdown") return 1;
  const prose = block.text.replace(/^```[\s\S]*?^```/gm, "code");
  return 1 + 2 * (prose.match(/^(#{1,6} |(-{3,}|\*{3,}|_{3,})$|\|? ?:?-+:? ?\|)/gm)?.length ?? 0);
}

function checkBlocks(blocks = [], most = 50) {
  const nodes = [...nodesOf(blocks)];
  const markdown = nodes.filter((node) => node.type === "markdown").map((node) => node.text);
  if (nodes.some((node) => BROKEN[node.type]?.(node))) refuse("invalid_blocks");
  if (blocks.reduce((sum, block) => sum + blockCount(block), 0) > most) refuse("invalid_blocks");
  if (Buffer.byteLength(markdown.join("")) > 11_000) refuse("msg_too_long");
}

export function checkMessage({ text, markdown_text, blocks, metadata }) {
  if (markdown_text && (text || blocks)) refuse("markdown_text_conflict");
  if (!text && !markdown_text && !blocks?.length) refuse("no_text");
  if (longer(markdown_text, 12_000)) refuse("msg_too_long");
  if (metadata && !(/^\w+$/.test(metadata.event_type) && metadata.event_payload)) refuse("invalid_metadata_format");
  checkBlocks(blocks);
}

export function checkView(view) {
  checkBlocks(view.blocks, 100);
  if (view.blocks.some((block) => block.type === "markdown")) refuse("invalid_arguments");
  if (longer(view.title?.text, 24) || longer(view.private_metadata, 3000)) refuse("invalid_arguments");
  if (view.blocks.some((block) => block.type === "input") && !view.submit) refuse("invalid_arguments");
}

const PING = /<@|<!(channel|here|everyone|group|subteam)|@(here|channel|everyone)\b/i;

/** The people and groups that a message tags on purpose: as an element of rich text, or in a section of only tags. */
export const taggedIn = ({ blocks }) => [
  ...new Set(
    [...nodesOf(blocks)].flatMap(({ type, user_id, usergroup_id, text }) => {
      if (type === "user" || type === "usergroup") return user_id ?? usergroup_id;
      return type === "mrkdwn" && /^(<(@|!subteam\^)\w+> ?)+$/.test(text) ? text.match(/\w+(?=>)/g) : [];
    }),
  ),
];

/** Whatever Slack parses for mentions, code included, and might notify someone for, but for the tags of `meant`. */
export function pingsIn({ text, markdown_text, initial_comment, title, filename, files, blocks, view }, meant = []) {
  const pings = (part) =>
    part && PING.test(meant.reduce((rest, id) => rest.replace(new RegExp(`<(@|!subteam\\^)${id}>`, "g"), ""), part));
  const nodes = [...nodesOf([blocks, view])];
  const parsed = nodes.filter((node) => ["markdown", "mrkdwn"].includes(node.type)).map((node) => node.text);
  const titles = [...(files ?? []), ...nodes.filter(({ type }) => type === "plan" || type === "task_card")].map(
    (one) => one.title,
  );
  return [
    ...[text, markdown_text, initial_comment, title, filename, ...titles, ...parsed].filter(pings),
    ...nodes
      .filter(
        (node) =>
          ["user", "usergroup", "broadcast"].includes(node.type) && !meant.includes(node.user_id ?? node.usergroup_id),
      )
      .map((n) => JSON.stringify(n)),
  ];
}

function show(node) {
  if (node.type === "actions") return "";
  if (node.type === "plan") return node.tasks.map(({ status, title }) => `- ${MARKS[status]} ${title}`).join("\n");
  if (node.type === "usergroup") return `<@&${node.usergroup_id}>`;
  if (node.type === "user") return `<@${node.user_id}>`;
  if (node.type === "link") return node.text && node.text !== node.url ? `[${node.text}](${node.url})` : node.url;
  if (typeof node.text === "string") return node.text;
  const parts = [node.text, ...(node.elements ?? [])].filter(Boolean).map(show);
  if (node.type === "rich_text_preformatted") return `\`\`\`\n${parts.join("")}\n\`\`\``;
  return parts.join(node.type === "rich_text" ? "\n" : "");
}

/** What a person reads: the blocks or, without any, the text. */
export function visibleText({ text, markdown_text, blocks }) {
  return blocks?.length ? blocks.map(show).filter(Boolean).join("\n") : (markdown_text ?? text ?? "");
}

export const buttonsOf = ({ blocks }) => [...nodesOf(blocks)].filter((node) => node.type === "button");
