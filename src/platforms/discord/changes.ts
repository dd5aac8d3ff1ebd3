// Asks Discord which messages were edited or deleted while the bot received no events.

import { type APIMessage, RESTJSONErrorCodes as Code, Routes } from "discord.js";
import type { Changes, MessageRef } from "../../port/platform.ts";
import { answered, orAbsent } from "../common/failures.ts";
import type { Api } from "./api.ts";
import { type Directory, isThreadable } from "./directory.ts";
import { byId, isAfter } from "./ids.ts";
import { contextOf, readMessage } from "./message.ts";

export async function readChanges(api: Api, directory: Directory, refs: MessageRef[], since: number): Promise<Changes> {
  const byChannel = new Map<string, MessageRef[]>();
  for (const ref of refs.filter(({ id }) => /^\d+$/.test(id))) {
    const channel = await findChannel(directory, ref).catch((error) =>
      answered(error, Code.UnknownChannel) ? ref.place.channel : orAbsent(error),
    );
    if (channel) byChannel.set(channel, [...(byChannel.get(channel) ?? []), ref]);
  }

  const changes: Required<Changes> = { deleted: [], edited: [], deletedPlaces: [] };
  for (const [channel, sought] of byChannel) {
    const listed = new Map<string, APIMessage>();
    let listedUntil = "0";
    for (const ref of sought.sort(byId)) {
      if (isAfter(ref.id, listedUntil)) {
        const page = (await api.messages(channel, { after: String(BigInt(ref.id) - 1n) }).catch(orAbsent)) ?? [];
        for (const raw of page) listed.set(raw.id, raw);
        listedUntil = page[0]?.id ?? ref.id;
      }
      // The list is also empty if the bot may not read history, so only a request for the message proves its deletion.
      const raw = listed.get(ref.id) ?? (await readOne(api, channel, ref.id));
      if (raw === "no-channel") {
        const { platform, guild, direct } = ref.place;
        // Not a deletion: a DM cannot be deleted, and Discord hides the channels of a server that the bot has left.
        if (direct || (guild && !(await directory.guilds()).includes(guild))) break;
        // A reference without a server may be a copy from a DM, so only its messages count as deleted, not the place.
        if (!guild) changes.deleted.push(...sought);
        else changes.deletedPlaces.push(channel === ref.place.channel ? { platform, channel } : ref.place);
        break;
      }
      if (raw === "deleted") changes.deleted.push(ref);
      else if (raw?.edited_timestamp && Date.parse(raw.edited_timestamp) >= since) {
        const context = await contextOf(directory, await directory.channel(channel));
        if (raw.author.id === context.self) continue;
        changes.edited.push({ place: ref.place, message: await readMessage(raw, context) });
      }
    }
  }
  return changes;
}

/** A thread's opening message is in the parent channel, as is an older message to which it replied. */
async function findChannel(directory: Directory, { place, id }: MessageRef): Promise<string> {
  const isInParent = !isAfter(id, place.thread ?? id) && isThreadable(await directory.channel(place.channel));
  return isInParent ? place.channel : directory.channelIdOf(place);
}

/** A channel that is only hidden from the bot gives Missing Access, not Unknown Channel. */
const readOne = (api: Api, channel: string, id: string): Promise<APIMessage | "deleted" | "no-channel" | undefined> =>
  api.read<APIMessage>(Routes.channelMessage(channel, id)).catch((error) => {
    if (answered(error, Code.UnknownChannel)) return "no-channel";
    return answered(error, Code.UnknownMessage) ? "deleted" : orAbsent(error);
  });
