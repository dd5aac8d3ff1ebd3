// The names of channels and people, and which places are private.
import { sql } from "kysely";
import { LRUCache } from "lru-cache";
import type { MessageEntry } from "../../agent/history.ts";
import type { Person, Place } from "../../agent/scope.ts";
import { HOUR, SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";
import type { PlaceInfo } from "../../port/platform.ts";
import { NOBODY } from "../../store/erase/scrub.ts";
import { parseOptional } from "../../store/schema.ts";
import type { BuiltinHost } from "../host.ts";
import { among } from "./records.ts";

/** A platform that takes longer has not said, and the place counts as private. */
const LOOKUP_MS = 1.5 * SECOND;
const PEOPLE_AT_ONCE = 256;

/** Channels' names outlive a request, so that a list of them does not use up the platform's rate limit. */
export const nameCache = (): LRUCache<string, string> => new LRUCache({ max: 5000, ttl: HOUR });

/** `PLATFORM:ID` as its two parts. The id of a schedule or webhook has a colon of its own. */
export function split(key: string): [platform: string, id: string] {
  const colon = key.indexOf(":");
  return [key.slice(0, Math.max(colon, 0)), key.slice(colon + 1)];
}

export const keyOf = ({ platform, channel }: Place): string => `${platform}:${channel}`;

/** For one request, in which each place is asked about once. */
export class Directory {
  readonly #host: BuiltinHost;
  readonly #names: LRUCache<string, string>;
  readonly #places = new Map<string, Promise<PlaceInfo | undefined>>();
  readonly #starters = new Map<string, string | undefined>();

  constructor(host: BuiltinHost, names: LRUCache<string, string>) {
    this.#host = host;
    this.#names = names;
  }

  #describe(place: Place): Promise<PlaceInfo | undefined> {
    const key = `${keyOf(place)}:${place.thread}`;
    const info = this.#places.get(key) ?? within(LOOKUP_MS, this.#host.describe(place)).catch(() => undefined);
    this.#places.set(key, info);
    return info;
  }

  /** Whether what was said there stays off the console. */
  async hides(place: Place): Promise<boolean> {
    if (this.#host.settings.console.showPrivate) return false;
    return Boolean(place.direct || place.private) || ((await this.#describe(place))?.private ?? true);
  }

  /** Opens the thread. Whoever follows it sees only what the platform lets them. */
  async link(place: Place): Promise<string | undefined> {
    const link = (await this.#describe(place))?.link;
    return link && /^https?:\/\//.test(link) ? link : undefined;
  }

  /** A private channel's name is private too. */
  async channel(place: Place): Promise<string> {
    if (place.direct) return "Direct message";
    const { showPrivate } = this.#host.settings.console;
    const key = `${keyOf(place)}:${showPrivate}`;
    const known = this.#names.get(key);
    if (known) return known;
    const info = await this.#describe({ platform: place.platform, channel: place.channel, guild: place.guild });
    if (!info?.name) return place.channel;
    const name = info.private && !showPrivate ? `Private channel ${place.channel}` : `#${info.name}`;
    this.#names.set(key, name);
    return name;
  }

  /** The name under which they last started a task, or else the platform's. A role or a group keeps its id. */
  async person(place: Place, id: string): Promise<string> {
    if (id === NOBODY.id) return NOBODY.name;
    if (id.includes(":")) return id;
    if (!this.#starters.has(id)) await this.readPeople([id]);
    return this.#starters.get(id) ?? ((await this.#lookUp(place, id))?.name || id);
  }

  /** Reads many people's names with one query, for the calls of `person` that follow. */
  async readPeople(ids: string[]): Promise<void> {
    if (ids.length > PEOPLE_AT_ONCE) await this.readPeople(ids.slice(PEOPLE_AT_ONCE));
    const people = sql.join(among(ids.slice(0, PEOPLE_AT_ONCE)).map((id) => sql`(${id})`));
    const { rows } = await sql<{ id: string; data: string | null }>`
      select column1 as id, (select data from history where kind = 'message' and task =
          (select id from tasks where person = column1 and source is null order by started_at desc limit 1)
        and data like '%"author":{"id":"' || column1 || '"%' limit 1) as data
      from (values ${people}) as people`.execute(this.#host.db);
    for (const { id, data } of rows) this.#starters.set(id, parseOptional<MessageEntry>(data)?.author.name);
  }

  /** They may have left an admins' group, or the team, since they signed in. If the platform does not say, they have not. */
  async isStillAdmin(person: Person, place: Place): Promise<boolean> {
    const now = (await this.#lookUp(place, person.id)) ?? person;
    return now.standing !== "outsider" && this.#host.isAdmin(now, place);
  }

  #lookUp(place: Place, id: string): Promise<Person | undefined> {
    return within(LOOKUP_MS, this.#host.person(place, id)).catch(() => undefined);
  }
}
