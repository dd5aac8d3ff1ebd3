// Where every Slack event enters. A message becomes an `Arrival` for `inbox.receive`.

import type { BlockButtonAction, ReceiverEvent, SlashCommand, ViewSubmitAction } from "@slack/bolt";
import type {
  AgentSessionStoppedEvent,
  AppHomeOpenedEvent,
  ReactionAddedEvent,
  ReactionRemovedEvent,
} from "@slack/web-api";
import type { Place } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import type { LanguageAt } from "../../lib/language.ts";
import type { Log } from "../../lib/log.ts";
import { clip, code } from "../../lib/text.ts";
import { type Arrival, type Click, type Inbox, type Post, STOP } from "../../port/platform.ts";
import { failureNote } from "../common/failures.ts";
import type { Api, Self } from "./api.ts";
import { OPENS_FORM } from "./blocks.ts";
import { type Directory, FRESH_MS } from "./directory.ts";
import { hasTag, withChannelLinks } from "./markup.ts";
import { filesOn, isChatMessage, isOwn, placeOf, readMessage, type SlackMessage } from "./message.ts";
import { entriesOf, errorsReply, modalOf } from "./modal.ts";
import { SLACK } from "./phrases.ts";
import type { Sender } from "./send.ts";
import type { StatusIndicator } from "./status.ts";

export type Payload = ReceiverEvent["body"];
type Ack = (reply?: object) => Promise<void>;

/** Handles one payload from either transport, and never rejects. Slack sends an unacknowledged payload again. */
export type Handle = (body: Payload, ack: Ack) => Promise<void>;

interface Parts {
  api: Api;
  directory: Directory;
  sender: Sender;
  status: StatusIndicator;
  inbox: Inbox;
  languageAt: LanguageAt;
  log: Log;
}

/** A `message` event about an earlier message. */
interface Change {
  channel: string;
  deleted_ts?: string;
  message?: SlackMessage;
  previous_message?: SlackMessage;
}

const VOTES = new Map<string, "up" | "down">([
  ["+1", "up"],
  ["thumbsup", "up"],
  ["-1", "down"],
  ["thumbsdown", "down"],
]);

const asPosts = (note: string | undefined): Post[] => (note ? [{ text: note }] : []);

/** Bolt's `App` is not used, because it acknowledges an event before any listener could store it. */
export function handlerOf(parts: Parts): Handle {
  return (body, ack) =>
    route(parts, body, ack).catch((error) => {
      parts.log.error({ type: body?.event?.type ?? body?.type, ...problemOf(error) }, "A Slack event failed");
    });
}

/** Notices after which a channel's details are cached. The bot's own join notice reveals a new channel. */
const CHANGES_CHANNEL = /^(channel|group)_(join|name|topic|purpose)$/;

async function route(parts: Parts, body: Payload, ack: Ack): Promise<void> {
  const type = body.event?.type ?? body.type;
  // These are acknowledged only once the inbox has stored them, so that Slack sends them again after a crash.
  if (/^message_(changed|deleted)$/.test(body.event?.subtype)) return onChange(parts, body.event).then(() => ack());
  if (type === "message" || type === "app_mention") return onMessage(parts, body.event).then(() => ack());
  if (type === "reaction_added" || type === "reaction_removed") return onReaction(parts, body.event).then(() => ack());
  if (type === "channel_deleted" || type === "group_deleted")
    return parts.inbox.placeDeleted(placeOf(body.event.channel)).then(() => ack());
  if (type === "view_submission") return onSubmit(parts, body as ViewSubmitAction, ack);
  // Slack never sends a click twice, so it is served even if the acknowledgement fails.
  await ack().catch(() => {});
  if (type === "block_actions") return onPress(parts, body as BlockButtonAction);
  if (type === "agent_session_stopped") return onStop(parts, body.event);
  if (type === "app_home_opened") return onHome(parts, body.event);
  if (body.command) return onCommand(parts, body as SlashCommand);
}

async function onMessage(parts: Parts, event: SlackMessage & { channel: string }): Promise<void> {
  const { api, directory, inbox } = parts;
  if (CHANGES_CHANNEL.test(event.subtype ?? ""))
    void directory.lookUpPlace(event.channel, event.subtype?.endsWith("join") ? undefined : 0);
  // An edit fires `app_mention` again.
  const arrival = !event.edited && arrivalOf(directory, event.channel, event, await api.self());
  if (arrival) await inbox.receive(arrival);
}

/**
 * Differs only after a real edit. Slack also reports a link preview or a new reply as a change, and need not set
 * `edited` for an app's update or a file's deletion.
 */
function versionOf(message: SlackMessage): string {
  const { text, edited, bot_id, blocks, attachments } = message;
  return JSON.stringify([text, edited?.ts, filesOn(message).length, bot_id && [blocks, attachments]]);
}

async function onChange({ api, directory, inbox }: Parts, change: Change): Promise<void> {
  const { channel, message, previous_message: before } = change;
  const self = await api.self();
  // A deleted message that has replies stays as a tombstone.
  const gone = message?.subtype === "tombstone" && before?.subtype !== "tombstone" ? message.ts : change.deleted_ts;
  if (gone) return inbox.deleted(placeOf(channel, before && (before.thread_ts ?? gone)), gone);
  if (!message || (before ? versionOf(message) === versionOf(before) : !message.edited)) return;
  const arrival = arrivalOf(directory, channel, { thread_ts: before?.thread_ts, ...message }, self);
  if (arrival) await inbox.edited(arrival, message.ts);
}

async function onReaction(
  { api, directory, inbox }: Parts,
  event: ReactionAddedEvent | ReactionRemovedEvent,
): Promise<void> {
  const { type, user, item, item_user: author, reaction } = event;
  const vote = VOTES.get(reaction.replace(/::skin-tone-.*/, ""));
  if (!vote || !item.ts || (author && author !== (await api.self()).user)) return;
  await inbox.reacted({
    message: item.ts,
    vote,
    removed: type === "reaction_removed",
    person: () => directory.person(user),
  });
}

/** Undefined for a notice and for the bot's own message. */
export function arrivalOf(
  directory: Directory,
  channel: string,
  message: SlackMessage,
  self: Self,
): Arrival | undefined {
  if (!isChatMessage(message) || isOwn(message, self)) return undefined;
  const { ts, thread_ts: thread = ts, client_msg_id } = message;
  return {
    ids: [`${channel}:${ts}`, ...(client_msg_id ? [client_msg_id] : [])],
    place: { ...placeOf(channel), thread },
    mention: message.type === "app_mention" || hasTag(message.text ?? "", self.user),
    opensThread: thread === ts,
    read: () => readMessage(directory, message, self),
  };
}

/** Sends one person the posts that `work` resolves with, or a note that it failed. */
async function replyPrivately(
  { sender, languageAt, log }: Parts,
  to: { place: Place; user: string; responseUrl?: string },
  work: () => Promise<Post[]>,
): Promise<void> {
  const posts = await work().catch((error) => {
    log.error({ channel: to.place.channel, ...problemOf(error) }, "A Slack click or command failed");
    return asPosts(languageAt(to.place).say(failureNote(error)));
  });
  if (posts.length) await sender.sendPrivate(to.place, to.user, posts, to.responseUrl);
}

async function onPress(parts: Parts, body: BlockButtonAction): Promise<void> {
  const { api, directory, inbox } = parts;
  const { container, user, actions } = body;
  const { value: action, action_id = "" } = actions[0] ?? {};
  const channel = body.channel?.id ?? container.channel_id;
  if (!action || !channel) return;
  const own = container.is_ephemeral ? undefined : container.message_ts;
  const place = placeOf(channel, container.thread_ts ?? body.message?.thread_ts ?? own);
  const opensForm = action_id.startsWith(OPENS_FORM);
  await replyPrivately(parts, { place, user: user.id, responseUrl: body.response_url }, async () => {
    // A press may be an approval, so it gets a fresh lookup, except where speed matters: Stop, and opening a form.
    const person = await directory.person(user.id, opensForm || action === STOP ? undefined : FRESH_MS);
    if (!opensForm) return asPosts(await inbox.click({ place, person, action }));
    const opened = await inbox.openForm({ place, person, action });
    if ("note" in opened) return asPosts(opened.note);
    const view = modalOf(opened.form, JSON.stringify({ place, action }), parts.languageAt(place));
    await api.call("views.open", { trigger_id: body.trigger_id, view });
    return [];
  });
}

/** Field errors travel in the acknowledgement. The form is read from the inbox again, so any replica can serve this. */
async function onSubmit(parts: Parts, { user, view }: ViewSubmitAction, ack: Ack): Promise<void> {
  const { directory, inbox, sender } = parts;
  const origin: Omit<Click, "person"> = JSON.parse(view.private_metadata);
  const submit = async (): Promise<{ reply?: object; note?: string }> => {
    const click = { ...origin, person: await directory.person(user.id) };
    const opened = await inbox.openForm(click);
    if ("note" in opened) return opened;
    const { errors = {}, note } = await inbox.submitForm(click, entriesOf(opened.form, view.state.values), true);
    return { reply: Object.keys(errors).length ? errorsReply(opened.form.fields, errors) : undefined, note };
  };
  const { reply, note } = await submit().catch(async (error) => {
    await ack(errorsReply([], { form: parts.languageAt(origin.place).say(failureNote(error)) }));
    throw error;
  });
  await ack(reply);
  if (note) await sender.sendPrivate(origin.place, user.id, asPosts(note));
}

/** Slack's own stop control, beside the status indicator. */
async function onStop(parts: Parts, { channel, thread_ts, user }: AgentSessionStoppedEvent): Promise<void> {
  const place = placeOf(channel, thread_ts);
  await replyPrivately(parts, { place, user }, async () =>
    asPosts(await parts.inbox.click({ place, person: await parts.directory.person(user), action: STOP })),
  );
  await parts.status.clearLeftover(place);
}

async function onHome({ directory, inbox, sender }: Parts, { tab, user }: AppHomeOpenedEvent): Promise<void> {
  if (tab !== "home") return;
  const page = await inbox.home("slack", await directory.person(user));
  await sender.publishHome(user, await withChannelLinks(page, (id) => directory.name(id)));
}

async function onCommand(parts: Parts, { text, channel_id, user_id, response_url }: SlashCommand): Promise<void> {
  const { directory, inbox } = parts;
  const place = placeOf(channel_id);
  const word = text?.trim().toLowerCase() || "help";
  const words = inbox.commands.map((command) => command.word);
  await replyPrivately(parts, { place, user: user_id, responseUrl: response_url }, async () => {
    if (words.includes(word)) return inbox.command(word, place, await directory.person(user_id));
    const note = SLACK.noSuchCommand({ word: code(clip(word, 40)), words: words.map(code).join(", ") });
    return asPosts(parts.languageAt(place).say(note));
  });
}
