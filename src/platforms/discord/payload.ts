import { type APIMessage, ButtonStyle, ComponentType, MessageFlags, type RawFile } from "discord.js";
import { type Button, type Post, STOP } from "../../port/platform.ts";
import { caption } from "../common/form-controls.ts";
import { taggedIn } from "../common/markdown.ts";
import { format } from "./format.ts";

export const MESSAGE_CHARS = 2000;
const ROW = 5;
const STYLES = { primary: ButtonStyle.Primary, danger: ButtonStyle.Danger, plain: ButtonStyle.Secondary };
/** An action may fill `custom_id`, so the page that a form's button opens is encoded in its numeric `id`. */
const PAGE_STEP = 1000;

/** A post whose form buttons open a later page. */
export type PagedPost = Post & { page?: number };

export interface Payload {
  body: Record<string, unknown>;
  files?: RawFile[];
}

/** Every message that the bot creates or edits is made here, so none pings beyond `notify` or shows a link preview. */
export function payloadOf({ text, buttons = [], file, notify, page = 0 }: PagedPost, flags = 0): Payload {
  const tagged = taggedIn(text, notify).filter((id) => /^&?\d{17,20}$/.test(id));
  const users = tagged.filter((id) => !id.startsWith("&"));
  const roles = tagged.filter((id) => id.startsWith("&")).map((id) => id.slice(1));
  const drawn = buttons.map((button, index) => buttonOf(button, PAGE_STEP * (page + 1) + index));
  const components = Array.from({ length: Math.ceil(drawn.length / ROW) }, (_, row) => ({
    type: ComponentType.ActionRow,
    components: drawn.slice(row * ROW, (row + 1) * ROW),
  }));
  return {
    body: {
      content: text.toWellFormed(),
      components,
      flags: flags | MessageFlags.SuppressEmbeds,
      allowed_mentions: {
        parse: [],
        ...(users.length > 0 && { users }),
        ...(roles.length > 0 && { roles }),
        replied_user: false,
      },
    },
    files: file && [{ name: file.name, data: file.data }],
  };
}

function buttonOf({ action, label, style, opensForm }: Button, id: number): object {
  return {
    type: ComponentType.Button,
    style: STYLES[style ?? "plain"],
    label: caption(label, 80),
    custom_id: action,
    ...(opensForm && { id }),
  };
}

/** A private message is never split or cut, as it may hold a link: a long one goes as a file. */
export function privatePost(markdown: string): Post {
  const text = format(markdown);
  return text.length <= MESSAGE_CHARS
    ? { text }
    : { text: "", file: { name: "note.txt", data: Buffer.from(markdown) } };
}

/** The page of a form that a button opens, if it opens one. */
export function formPageOf(message: APIMessage, action: string): number | undefined {
  const id = buttonsOn(message).find((button) => button.custom_id === action)?.id ?? 0;
  return id < PAGE_STEP ? undefined : Math.floor(id / PAGE_STEP) - 1;
}

export const isDraft = (post: Post): boolean => post.buttons?.some(({ action }) => action === STOP) ?? false;

/**
 * Whether a message is this post. Discord trims text, changes file names and may re-encode pictures. A draft may have
 * been edited.
 */
export function looksLike(message: APIMessage, post: Post): boolean {
  const actions = buttonsOn(message).map((button) => button.custom_id);
  if (isDraft(post)) return actions.includes(STOP);
  const [shown] = message.attachments;
  const sameFile =
    post.file && shown
      ? shown.size === post.file.data.length || (shown.filename === post.file.name && Boolean(shown.width))
      : !post.file && !shown;
  const sameButtons = String(actions) === String((post.buttons ?? []).map(({ action }) => action));
  return sameFile && sameButtons && message.content.trim() === post.text.toWellFormed().trim();
}

const buttonsOn = ({ components = [] }: APIMessage): { custom_id: string; id?: number }[] =>
  components
    .flatMap((row) => (row.type === ComponentType.ActionRow ? row.components : []))
    .filter((button) => "custom_id" in button);
