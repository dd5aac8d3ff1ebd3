// One row for each watch that was made in chat. Its key begins with its channel, and its owner is a label.
import { type Collection, channelKey, type Host, isPaused, type Place, type Row } from "../../port/index.ts";
import { PER_MINUTE, sourceOf, type Watch } from "./settings.ts";

type Value = Omit<Watch, "owner" | "version" | "sources" | "perMinute">;

const rows = (host: Host): Collection<Value> => host.collection("watches");

/** Omits `place.private`, so that a private thread lists its channel's watches. */
const channelOf = ({ platform, channel }: Place): string => channelKey({ platform, channel });
const keyOf = ({ place, name }: Pick<Watch, "place" | "name">): string => `${channelOf(place)}:${name}`;

const fromRow = ({ value, version, owner, madeFrom }: Row<Value>): Watch => ({
  ...value,
  version,
  owner: owner?.id ?? null,
  sources: madeFrom?.sources,
  perMinute: PER_MINUTE,
});

/** Compare-and-set on `version`. A watch without a version is added. */
export function saveWatch(
  host: Host,
  { owner, version = 0, sources, perMinute: _, ...value }: Watch,
): Promise<boolean> {
  const { platform } = value.place;
  return rows(host).put(keyOf(value), value, {
    owner: owner === null ? undefined : { platform, id: owner },
    channel: channelOf(value.place),
    madeFrom: sources && { platform, sources },
    ifVersion: version,
  });
}

export const isWatchPaused = async (host: Host, watch: Watch): Promise<boolean> =>
  watch.owner === null ? isPaused(host, sourceOf(watch)) : Boolean(watch.paused);

export const removeWatch = (host: Host, watch: Watch): Promise<boolean> => rows(host).delete(keyOf(watch));

/** Calls `change` again if another writer was first. Resolves with false if the watch is gone or nothing changed. */
export async function amendWatch(
  host: Host,
  watch: Watch,
  change: (current: Watch) => Partial<Watch> | undefined,
): Promise<boolean> {
  while (true) {
    const row = await rows(host).get(keyOf(watch));
    const to = row && change(fromRow(row));
    if (!row || !to) return false;
    if (await saveWatch(host, { ...fromRow(row), ...to })) return true;
  }
}

/** The watches of a place's channel, or of all channels. Those from agent.json come first, then the rest by age. */
export async function listWatches(host: Host<Watch[]>, place?: Place): Promise<Watch[]> {
  const channel = place && channelOf(place);
  const made = (await rows(host).list({ prefix: channel && `${channel}:` })).map(fromRow);
  const configured = host.options.filter((watch) => !channel || channelOf(watch.place) === channel);
  return [...configured, ...made.sort((a, b) => (a.since ?? 0) - (b.since ?? 0))];
}
