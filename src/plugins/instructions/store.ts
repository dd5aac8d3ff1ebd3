// One row for each channel or DM that has instructions. Its labels tell `erase` to delete it with its author.
import { randomId } from "../../lib/ids.ts";
import {
  type Automation,
  type Collection,
  channelKey,
  type Host,
  loggedAction,
  type Person,
  type Place,
  type Row,
  type Source,
} from "../../port/index.ts";

interface Instructions {
  /** Changes with each new text, so that an old button cannot act on newer instructions. */
  id: string;
  text: string;
  place: Place;
  /** Erasing the author deletes the whole row, so the name can be part of the value. */
  authorName: string;
  paused?: boolean;
}

export type Stored = Row<Instructions>;

export const rows = (host: Host): Collection<Instructions> => host.collection("instructions");

/** Omits `place.private`, so that a private thread follows its channel's instructions. */
const keyOf = ({ platform, channel }: Place): string => channelKey({ platform, channel });

export const loadInstructions = (host: Host, place: Place): Promise<Stored | undefined> => rows(host).get(keyOf(place));

export async function saveInstructions(
  host: Host,
  { platform, channel, guild, direct }: Place,
  { text, author, sources }: { text: string; author: Person; sources: Source[] },
): Promise<void> {
  const place = { platform, channel, guild, direct };
  await rows(host).put(
    keyOf(place),
    { id: randomId(), text, place, authorName: author.name },
    { owner: { platform, id: author.id }, channel: keyOf(place), madeFrom: { platform, sources } },
  );
}

export function automationOf(host: Host, { key, value, owner, madeFrom }: Stored): Automation {
  const { id, text, place, authorName, paused = false } = value;
  async function setPaused(to: boolean): Promise<boolean> {
    while (true) {
      const row = await rows(host).get(key);
      if (row?.value.id !== id || Boolean(row.value.paused) === to) return false;
      const labels = { owner: row.owner, channel: row.channel, madeFrom: row.madeFrom, ifVersion: row.version };
      if (await rows(host).put(key, { ...row.value, paused: to }, labels)) return true;
    }
  }
  const name = `instructions:${key}`;
  return {
    kind: "instructions",
    id,
    name: text,
    owner: owner && { id: owner.id, name: authorName },
    private: madeFrom?.sources.some((source) => source.private),
    place,
    when: "In every task",
    paused,
    pause: loggedAction(host, name, "pause", () => setPaused(true)),
    resume: loggedAction(host, name, "resume", () => setPaused(false)),
    remove: loggedAction(host, name, "delete", () => rows(host).delete(key)),
  };
}
