import type { BlockButtonAction, ReceiverEvent, SlashCommand, ViewSubmitAction } from "@slack/bolt";
import type { AgentSessionStoppedEvent, AppHomeOpenedEvent } from "@slack/web-api";
import type { Place } from "../../agent/scope.ts";
import type { Click, Post } from "../../bot/platform.ts";
import { type Inbox, STOP } from "../../bot/platform.ts";
import { explain } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { clip, code } from "../../util/text.ts";
import { failureNote } from "../common/failures.ts";
import type { Api } from "./api.ts";
import { OPENS_FORM } from "./blocks.ts";
import { type Directory, FRESH_MS } from "./directory.ts";
import { entriesOf, errorsReply, modalOf } from "./modal.ts";
import type { PrivateNotes } from "./private-notes.ts";
import type { Reader } from "./reader.ts";
import type { Signs } from "./signs.ts";
import { placeOf, type SlackMessage } from "./wire.ts";

export type Payload = ReceiverEvent["body"];
type Ack = (reply?: object) => Promise<void>;

/** Takes one payload from either transport. It never rejects; what it does not acknowledge, Slack sends again. */
export type Handle = (body: Payload, ack: Ack) => Promise<void>;

interface Parts {
  api: Api;
  directory: Directory;
  reader: Reader;
  notes: PrivateNotes;
  signs: Signs;
  inbox: Inbox;
  log: Log;
}

const asPosts = (note: string | undefined): Post[] => (note ? [{ text: note }] : []);

/** This stands in for Bolt's `App`, which acknowledges an event before any listener could store it. */
export function handlerOf(parts: Parts): Handle {
  return (body, ack) =>
    route(parts, body, ack).catch((error) => {
      parts.log.error({ type: body?.event?.type ?? body?.type, problem: explain(error) }, "A Slack event failed");
    });
}

async function route(parts: Parts, body: Payload, ack: Ack): Promise<void> {
  const type = body.event?.type ?? body.type;
  if (type === "message" || type === "app_mention") return onMessage(parts, body.event, ack);
  if (type === "view_submission") return onSubmit(parts, body as ViewSubmitAction, ack);
  // Slack sends no click again, so one whose socket has just closed is still served.
  await ack().catch(() => {});
  if (type === "block_actions") return onPress(parts, body as BlockButtonAction);
  if (type === "agent_session_stopped") return onStop(parts, body.event);
  if (type === "app_home_opened") return onHome(parts, body.event);
  if (body.command) return onCommand(parts, body as SlashCommand);
}

async function onMessage(
  { api, reader, inbox }: Parts,
  event: SlackMessage & { channel: string },
  ack: Ack,
): Promise<void> {
  // An edit fires `app_mention` again.
  const arrival = !event.edited && reader.arrival(event.channel, event, await api.self());
  if (arrival) await inbox.receive(arrival);
  await ack();
}

/** Tells one person what `work` resolves with, or that it failed. */
async function answer(
  { notes, log }: Parts,
  to: { place: Place; user: string; responseUrl?: string },
  work: () => Promise<Post[]>,
): Promise<void> {
  const posts = await work().catch((error) => {
    log.error({ channel: to.place.channel, problem: explain(error) }, "A Slack click or command failed");
    return asPosts(failureNote(error));
  });
  if (posts.length) await notes.tell(to.place, to.user, posts, to.responseUrl);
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
  await answer(parts, { place, user: user.id, responseUrl: body.response_url }, async () => {
    // A stop must be quick, and a form must open within three seconds; any other press may be an approval.
    const person = await directory.person(user.id, opensForm || action === STOP ? undefined : FRESH_MS);
    if (!opensForm) return asPosts(await inbox.click({ place, person, action }));
    const opened = await inbox.openForm({ place, person, action });
    if ("note" in opened) return asPosts(opened.note);
    const view = modalOf(opened.form, JSON.stringify({ place, action }));
    await api.call("views.open", { trigger_id: body.trigger_id, view });
    return [];
  });
}

/** The acknowledgement carries the errors. The form is asked for again, so any replica can take a submission. */
async function onSubmit(parts: Parts, { user, view }: ViewSubmitAction, ack: Ack): Promise<void> {
  const { directory, inbox, notes } = parts;
  const origin: Omit<Click, "person"> = JSON.parse(view.private_metadata);
  const submit = async (): Promise<{ reply?: object; note?: string }> => {
    const click = { ...origin, person: await directory.person(user.id) };
    const opened = await inbox.openForm(click);
    if ("note" in opened) return opened;
    const { errors = {}, note } = await inbox.submitForm(click, entriesOf(opened.form, view.state.values), true);
    return { reply: Object.keys(errors).length ? errorsReply(opened.form.fields, errors) : undefined, note };
  };
  const { reply, note } = await submit().catch(async (error) => {
    await ack(errorsReply([], { form: failureNote(error) }));
    throw error;
  });
  await ack(reply);
  if (note) await notes.tell(origin.place, user.id, asPosts(note));
}

async function onStop(parts: Parts, { channel, thread_ts, user }: AgentSessionStoppedEvent): Promise<void> {
  const place = placeOf(channel, thread_ts);
  await answer(parts, { place, user }, async () =>
    asPosts(await parts.inbox.click({ place, person: await parts.directory.person(user), action: STOP })),
  );
  await parts.signs.clearStray(place);
}

async function onHome({ directory, inbox, notes }: Parts, { tab, user }: AppHomeOpenedEvent): Promise<void> {
  if (tab === "home") await notes.home(user, await inbox.home("slack", await directory.person(user)));
}

async function onCommand(parts: Parts, { text, channel_id, user_id, response_url }: SlashCommand): Promise<void> {
  const { directory, inbox } = parts;
  const place = placeOf(channel_id);
  const word = text?.trim().toLowerCase() || "help";
  const words = inbox.commands.map((command) => command.word);
  await answer(parts, { place, user: user_id, responseUrl: response_url }, async () => {
    if (words.includes(word)) return inbox.command(word, place, await directory.person(user_id));
    return asPosts(`${code(clip(word, 40))} is no command. Use ${words.map(code).join(", ")}, or mention me to ask.`);
  });
}
