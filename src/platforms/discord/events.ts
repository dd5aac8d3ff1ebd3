// Where every Discord event enters. A message becomes an `Arrival` for `inbox.receive`.
import { GatewayDispatchEvents as Event, type GatewayDispatchPayload } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import type { Arrival } from "../../bot/platform.ts";
import { problemOf } from "../../util/errors.ts";
import { inOrder } from "../../util/in-order.ts";
import type { InFlight } from "../common/in-flight.ts";
import { orAbsent } from "./api.ts";
import { type Channel, type Directory, isThreadable, placeIn } from "./directory.ts";
import { onInteraction, type Parts, registerCommands } from "./interactions.ts";
import { contextOf, isChatMessage, mentionsBot, type RawMessage, readMessage, titleOf } from "./read.ts";

interface EventParts extends Parts {
  inFlight: InFlight;
  /** Takes a DM whose message could not be stored. Discord lists no DMs, so the catch-up would not find a new one. */
  onMissedDm(place: Place): void;
}

export function listenerOf(parts: EventParts): (event: GatewayDispatchPayload) => void {
  const { directory, inFlight } = parts;
  const inChannelOrder = inOrder();
  return ({ t: type, d: data }) => {
    if (type === Event.MessageCreate) void inChannelOrder(data.channel_id, () => onMessage(parts, data));
    if (type === Event.InteractionCreate) void inFlight.track(onInteraction(parts, data));
    if (type === Event.GuildCreate && !directory.knowsGuild(data.id)) directory.recheckPublic();
    if (type === Event.Ready) onReady(parts, data.application.id);
  };
}

/** Discord never sends a message twice, so one that fails here is left to the catch-up. */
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
    // The inbox never saw this message, so it is told that there was a gap.
    inbox.connected("discord");
  }
}

/** Undefined for a notice and for the bot's own message. */
export async function arrivalOf(directory: Directory, raw: RawMessage, channel: Channel): Promise<Arrival | undefined> {
  const context = await contextOf(directory, channel);
  if (!isChatMessage(raw) || raw.author.id === context.self) return undefined;
  const { thread = raw.id, ...place } = placeIn(channel, raw.id);
  return {
    ids: [raw.id],
    place: { ...place, thread, ...(isThreadable(channel) && { title: titleOf(raw, context) }) },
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
