// Saved playbooks. A row is written once and never changed: replacing or deleting a playbook adds a version.
// Bodies have their own collection, so that listing a channel's versions reads none of them.
import { idFrom } from "../../lib/ids.ts";
import {
  type Collection,
  type CommandContext,
  channelKey,
  type Host,
  type Place,
  type Source,
  UNKNOWN_AUTHOR,
} from "../../port/index.ts";
import { slugOf } from "./skills.ts";

export interface Edit {
  name: string;
  description: string;
  body: string;
  deleted?: boolean;
  sources?: Source[];
}

interface StoredVersion extends Omit<Edit, "body" | "sources"> {
  version: number;
  at: number;
  bodyKey: string;
}

export interface Version extends StoredVersion {
  /** Names one version in one channel, so that a button in an old list deletes nothing newer. */
  key: string;
  /** From the row's label, so it is absent once the author is erased. */
  author?: { id: string; name: string };
  sources: Source[];
}

const versions = (host: Host): Collection<StoredVersion> => host.collection("playbooks");
const bodies = (host: Host): Collection<string> => host.collection("playbook-bodies");

/** Every version of every playbook in a channel, oldest first. */
export async function loadVersions(host: Host, place: Place): Promise<Version[]> {
  const rows = await versions(host).list({ channel: channelKey(place) });
  const all = rows.map(({ key, value, author, madeFrom }) => {
    // Erasure may have written a marker such as "(deleted)" into the name, so it is normalised again.
    return {
      ...value,
      name: slugOf(value.name),
      key,
      author,
      sources: [{ author: author?.id ?? UNKNOWN_AUTHOR }, ...(madeFrom?.sources ?? [])],
    };
  });
  return all.sort((a, b) => a.version - b.version);
}

/** The newest version of each playbook that is not deleted, sorted by name. */
export function currentVersions(oldestFirst: Version[]): Version[] {
  const newest = new Map(oldestFirst.map((version) => [version.name, version]));
  return [...newest.values()].filter(({ deleted }) => !deleted).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export const loadBody = async (host: Host, { bodyKey }: Version): Promise<string> =>
  (await bodies(host).get(bodyKey))?.value ?? "";

/** Resolves with false if someone else has added a version of that number. */
export async function addVersion(
  host: Host,
  { place, person }: Pick<CommandContext, "person" | "place">,
  { body, sources, ...edit }: Edit,
  version: number,
): Promise<boolean> {
  const channel = channelKey(place);
  // Store the body first, keyed by its hash, so that no crash or concurrent save leaves a version without a body.
  const bodyKey = idFrom(channel, body);
  const madeFrom = sources && { platform: place.platform, sources };
  await bodies(host).put(bodyKey, body, { channel, madeFrom, ifVersion: 0 });
  const author = { platform: place.platform, id: person.id, name: person.name };
  const value = { ...edit, version, at: Date.now(), bodyKey };
  return versions(host).put(idFrom(channel, edit.name, version), value, { channel, author, madeFrom, ifVersion: 0 });
}
