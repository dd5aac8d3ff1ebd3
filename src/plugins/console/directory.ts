// The names of channels and people, and which places are private.
import { LRUCache } from "lru-cache";
import { HOUR, SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";
import type { Person, Place, PlaceInfo } from "../../port/index.ts";
import type { ConsoleHost } from "./options.ts";

/** If the platform takes longer to describe a place, the place counts as private. */
const LOOKUP_MS = 1.5 * SECOND;

/** Channels' names outlive a request, so that a list of them does not use up the platform's rate limit. */
export const nameCache = (): LRUCache<string, string> => new LRUCache({ max: 5000, ttl: HOUR });

/** `PLATFORM:ID` as its two parts. The id of a schedule or webhook has a colon of its own. */
export function splitKey(key: string): [platform: string, id: string] {
  const colon = key.indexOf(":");
  return [key.slice(0, Math.max(colon, 0)), key.slice(colon + 1)];
}

export const channelKeyOf = ({ platform, channel }: Place): string => `${platform}:${channel}`;

/** Serves one request, and asks the platform about each place once. */
export class Directory {
  /** The channels, as `PLATFORM:ID`, that are hidden only because their lookup failed. */
  readonly unknownChannels = new Set<string>();
  readonly #host: ConsoleHost;
  readonly #names: LRUCache<string, string>;
  readonly #places = new Map<string, Promise<PlaceInfo | undefined>>();
  readonly #starters = new Map<string, string | undefined>();

  constructor(host: ConsoleHost, names: LRUCache<string, string>) {
    this.#host = host;
    this.#names = names;
  }

  #describe(place: Place): Promise<PlaceInfo | undefined> {
    const key = `${channelKeyOf(place)}:${place.thread}`;
    const info = this.#places.get(key) ?? within(LOOKUP_MS, this.#host.describe(place)).catch(() => undefined);
    this.#places.set(key, info);
    return info;
  }

  /** Whether the console must hide what was said in the place. */
  async hides(place: Place): Promise<boolean> {
    return (await this.whyHidden(place)) !== undefined;
  }

  /** `unknown`: the platform did not say whether the place is public. */
  async whyHidden(place: Place): Promise<"private" | "unknown" | undefined> {
    if (this.#host.options.showPrivate) return undefined;
    if (place.direct || place.private) return "private";
    const info = await this.#describe(place);
    if (info && !info.private) return undefined;
    if (info?.name) return "private";
    this.unknownChannels.add(channelKeyOf(place));
    return "unknown";
  }

  /** A link to the thread. The platform decides who may open it. */
  async link(place: Place): Promise<string | undefined> {
    const link = (await this.#describe(place))?.link;
    return link && /^https?:\/\//.test(link) ? link : undefined;
  }

  /** A private channel's name is private too. */
  async channel(place: Place): Promise<string> {
    if (place.direct) return "Direct message";
    const { showPrivate } = this.#host.options;
    const key = `${channelKeyOf(place)}:${showPrivate}`;
    const known = this.#names.get(key);
    if (known) return known;
    const info = await this.#describe({ platform: place.platform, channel: place.channel, guild: place.guild });
    if (!info?.name) return place.channel;
    const name = info.private && !showPrivate ? `Private channel ${place.channel}` : `#${info.name}`;
    this.#names.set(key, name);
    return name;
  }

  /** The name under which a person last started a task, or else the platform's. A role or a group keeps its id. */
  async person(place: Place, id: string): Promise<string> {
    if (id.includes(":")) return id;
    if (!this.#starters.has(id)) await this.readPeople([id]);
    return this.#starters.get(id) ?? ((await this.#lookUp(place, id))?.name || id);
  }

  /** Reads many people's names with one query, for the calls of `person` that follow. */
  async readPeople(ids: string[]): Promise<void> {
    const names = await this.#host.admin.findNames(ids);
    for (const id of ids) this.#starters.set(id, names.get(id));
  }

  /** A viewer may have left an admins' group, or the team. If the platform does not answer, the groups at sign-in count. */
  async isStillAdmin(person: Person, place: Place): Promise<boolean> {
    const now = (await this.#lookUp(place, person.id)) ?? person;
    return now.standing !== "outsider" && this.#host.isAdmin(now, place);
  }

  #lookUp(place: Place, id: string): Promise<Person | undefined> {
    return within(LOOKUP_MS, this.#host.person(place, id)).catch(() => undefined);
  }
}
