// Where every Discord event enters. A message becomes an `Arrival` for `inbox.receive`.
import {
  GatewayDispatchEvents as Event,
  type GatewayDispatchPayload,
  type GatewayMessageReactionAddDispatchData,
} from "discord.js";
import { LRUCache } from "lru-cache";
import type { Place } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import { inOrder } from "../../lib/in-order.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Arrival } from "../../port/platform.ts";
import { orAbsent } from "../common/failures.ts";
import type { InFlight } from "../common/in-flight.ts";
import { type Directory, isThreadable, placeIn, type RawChannel } from "./directory.ts";
import { onInteraction, type Parts, registerCommands } from "./interactions.ts";
import { contextOf, isChatMessage, mentionsBot, type RawMessage, readMessage, titleOf } from "./message.ts";

interface EventParts extends Parts {
  inFlight: InFlight;
  /** Called with a DM whose message could not be stored. Discord lists no DMs, so the catch-up must be told. */
  onMissedDm(place: Place): void;
}

type Thumb = Pick<
  GatewayMessageReactionAddDispatchData,
  "user_id" | "channel_id" | "message_id" | "guild_id" | "emoji" | "message_author_id"
>;

/** Longer than a lost connection can be resumed. */
const RECENT_EDIT_MS = 15 * MINUTE;

export function listenerOf(parts: EventParts): (event: GatewayDispatchPayload) => void {
  const { api, directory, inFlight, log } = parts;
  const inChannelOrder = inOrder();
  const edits = new LRUCache<string, string>({ max: 1000 });

  /** A link preview, a pin or a new thread updates a message too, and repeats the time of its last edit. */
  function isNewEdit({ id, edited_timestamp: at }: RawMessage): boolean {
    if (!at || edits.get(id) === at) return false;
    edits.set(id, at);
    return (api.clock.now() ?? Date.now()) - Date.parse(at) < RECENT_EDIT_MS;
  }

  /** Handles an edit, deletion or reaction in order. No catch-up lists these, so a shutdown waits for them. */
  function change(channel: string, work: () => Promise<void>): void {
    const warn = (error: unknown): void =>
      log.warn({ channel, ...problemOf(error) }, "An edit, deletion or reaction on Discord could not be stored");
    void inFlight.track(inChannelOrder(channel, work).catch(warn));
  }

  return ({ t: type, d: data }) => {
    if (type === Event.MessageCreate) void inChannelOrder(data.channel_id, () => onMessage(parts, data));
    if (type === Event.MessageUpdate && isNewEdit(data)) change(data.channel_id, () => onEdit(parts, data));
    if (type === Event.MessageDelete) change(data.channel_id, () => onDelete(parts, data, [data.id]));
    if (type === Event.MessageDeleteBulk) change(data.channel_id, () => onDelete(parts, data, data.ids));
    if (type === Event.ThreadDelete) change(data.id, () => parts.inbox.placeDeleted(placeIn(data)));
    if (type === Event.ChannelDelete)
      change(data.id, () => parts.inbox.placeDeleted({ platform: "discord", channel: data.id }));
    if (type === Event.MessageReactionAdd) change(data.channel_id, () => onReaction(parts, data, false));
    if (type === Event.MessageReactionRemove) change(data.channel_id, () => onReaction(parts, data, true));
    if (type === Event.InteractionCreate) void inFlight.track(onInteraction(parts, data));
    if (type === Event.GuildCreate && !directory.knowsGuild(data.id)) directory.recheckPublic();
    if (type === Event.Ready) onReady(parts, data.application.id);
  };
}

/** Discord never sends a message twice, so a message that fails here is left to the catch-up. */
async function onMessage({ directory, inbox, log, onMissedDm }: EventParts, raw: RawMessage): Promise<void> {
  const warn = (error: unknown): void =>
    log.warn({ channel: raw.channel_id, id: raw.id, ...problemOf(error) }, "A Discord message is left to the catch-up");
  try {
    const channel = await directory.channelOf(raw.channel_id, raw.guild_id).catch(orAbsent);
    const arrival = channel && (await arrivalOf(directory, raw, channel));
    if (!arrival) return;
    // Not awaited: the channel's next message need not wait until this one is stored.
    inbox.receive(arrival).catch((error) => {
      if (arrival.place.direct) onMissedDm(arrival.place);
      warn(error);
    });
  } catch (error) {
    warn(error);
    // The inbox never saw this message. `connected` makes it run a catch-up.
    inbox.connected("discord");
  }
}

async function onEdit({ directory, inbox }: Parts, raw: RawMessage): Promise<void> {
  const arrival = await arrivalOf(directory, raw, await directory.channelOf(raw.channel_id, raw.guild_id));
  if (arrival) await inbox.edited(arrival, raw.id);
}

async function onDelete(
  { directory, inbox }: Parts,
  where: { channel_id: string; guild_id?: string },
  ids: string[],
): Promise<void> {
  const channel = await directory.channelOf(where.channel_id, where.guild_id);
  for (const id of ids) await inbox.deleted(placeIn(channel, id), id);
}

async function onReaction({ directory, inbox }: Parts, thumb: Thumb, removed: boolean): Promise<void> {
  const {
    user_id,
    channel_id: channel,
    message_id: message,
    guild_id: guild,
    emoji,
    message_author_id: author,
  } = thumb;
  // The emoji may end in a skin tone.
  const vote = emoji.name?.startsWith("👍") ? "up" : emoji.name?.startsWith("👎") ? "down" : undefined;
  if (!vote || (author && author !== (await directory.self()))) return;
  const place = { platform: "discord", channel, guild, direct: !guild };
  await inbox.reacted({ message, vote, removed, person: () => directory.personById(place, user_id) });
}

/** Undefined for a notice and for the bot's own message. */
export async function arrivalOf(
  directory: Directory,
  raw: RawMessage,
  channel: RawChannel,
): Promise<Arrival | undefined> {
  const context = await contextOf(directory, channel);
  if (!isChatMessage(raw) || raw.author.id === context.self) return undefined;
  const { thread = raw.id, ...place } = placeIn(channel, raw.id);
  return {
    ids: [raw.id],
    place: {
      ...place,
      thread,
      ...(isThreadable(channel) && { title: titleOf(raw, context) }),
    },
    mention: mentionsBot(raw, context.self, context.roles),
    opensThread: thread === raw.id,
    read: () => readMessage(raw, context),
  };
}

function onReady(parts: Parts, application: string): void {
  parts.directory.recheckPublic();
  parts.inbox.connected("discord");
  registerCommands(parts, application).catch((error) =>
    parts.log.warn(problemOf(error), "Could not register Discord's slash commands"),
  );
}
