import type { ConversationsInfoResponse, FilesInfoResponse, UsersInfoResponse } from "@slack/web-api";
import type { Person, Place } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { within } from "../../lib/time.ts";
import type { PlaceInfo, Profile } from "../../port/platform.ts";
import { isRefusal } from "../common/failures.ts";
import { Lookups } from "../common/lookups.ts";
import { placeInfoOrPrivate } from "../common/place-info.ts";
import type { Api } from "./api.ts";
import { asTyped } from "./markup.ts";
import { linkTo } from "./message.ts";

export type User = NonNullable<UsersInfoResponse["user"]>;
type Lookup<T> = (id: string, maxAge?: number) => Promise<T | undefined>;

const CACHED = 5000;
/** Slack allows about 100 lookups a minute. For more people than this, `users.list` is paged through instead. */
const SINGLE_LOOKUPS = 40;
const USUAL_AGE_MS = 5 * MINUTE;
const GROUP_AGE_MS = MINUTE;
/** The oldest cached answer on which access may be decided. */
export const FRESH_MS = 5 * SECOND;
const REFRESH_AFTER_MS = 10 * SECOND;
/** The senders of Slack's own notices, which `users.info` does not mark as bots. */
const SLACK_ITSELF = ["USLACKBOT", "USLACK"];

const nameOf = (user: User | undefined): string | undefined =>
  user?.profile?.display_name || user?.profile?.real_name || user?.name;

const slim = ({ profile, ...rest }: User): User => ({
  ...rest,
  profile: { display_name: profile?.display_name, real_name: profile?.real_name },
});

const infoOf = (channel: ConversationsInfoResponse["channel"]): PlaceInfo => ({
  name: channel?.name,
  topic: asTyped(channel?.topic?.value || channel?.purpose?.value || "", new Map()) || undefined,
  private: channel?.is_private !== false,
});

export function standingOf(user: User | undefined, team: string): Person["standing"] {
  if (!user || user.deleted) return "outsider";
  if (user.is_bot) return "bot";
  // In an Enterprise Grid, `team_id` is only one of a person's workspaces.
  const inTeam = user.team_id === team || user.enterprise_user?.teams?.includes(team);
  return inTeam && !user.is_restricted && !user.is_ultra_restricted && !user.is_stranger ? "member" : "guest";
}

/** Undefined for a bot or a deactivated account. */
export function profileOf(user: User | undefined, team: string): Profile | undefined {
  const standing = standingOf(user, team);
  if (!user?.id || SLACK_ITSELF.includes(user.id) || standing === "bot" || standing === "outsider") return undefined;
  const names = [user.profile?.display_name, user.profile?.real_name, user.name].flatMap((name) => name || []);
  return { id: user.id, name: nameOf(user) ?? user.id, names, guest: standing === "guest" };
}

/** Looks up people, names and files. People and names are cached. */
export class Directory {
  readonly #api: Api;
  readonly #log: Log;
  readonly #listed: string[];
  readonly #places = new Lookups<PlaceInfo>(CACHED);
  readonly #everyone = new Lookups<User[]>(1);
  #listing?: Promise<void>;

  /** `listed` holds every id in the settings' lists of people. A reload changes it in place. */
  constructor(api: Api, log: Log, listed: string[]) {
    this.#api = api;
    this.#log = log;
    this.#listed = listed;
  }

  readonly #users = new Lookups<User | undefined>(CACHED);
  readonly #user = this.#cached(
    async (user) => slim((await this.#api.patiently("users.info", { user })).user ?? {}),
    this.#users,
  );

  readonly #members = this.#cached(async (usergroup) => {
    return new Set((await this.#api.patiently("usergroups.users.list", { usergroup })).users);
  });

  readonly #handles = this.#cached(async () => {
    const { usergroups = [] } = await this.#api.patiently("usergroups.list", {});
    return new Map(usergroups.map(({ id, handle, name }) => [id, handle || name]));
  });

  readonly #bot = this.#cached(async (bot) => (await this.#api.patiently("bots.info", { bot })).bot?.name);

  /** A private channel's name is withheld, since anyone could type its id. */
  readonly #channel = this.#cached(async (id) => {
    const { channel } = await this.#api.patiently("conversations.info", { channel: id });
    return channel?.is_private ? undefined : channel?.name;
  });

  async person(id: string, maxAge = USUAL_AGE_MS): Promise<Person> {
    if (SLACK_ITSELF.includes(id)) return { id, name: "Slack", standing: "bot", groups: [] };
    const listed = [...new Set(this.#listed)].filter((one) => /^S[A-Z0-9]+$/.test(one));
    const [self, user, ...members] = await Promise.all([
      this.#api.self(),
      this.#user(id, maxAge),
      ...listed.map((group) => this.#members(group, Math.min(maxAge, GROUP_AGE_MS))),
    ]);
    const groups = listed.filter((_, index) => members[index]?.has(id));
    return { id, name: nameOf(user) ?? id, standing: standingOf(user, self.team), groups, timezone: user?.tz };
  }

  async identify(id: string): Promise<Person | { group: string } | undefined> {
    if (!id.startsWith("S")) return /^[UW]/.test(id) ? this.person(id) : undefined;
    const handles = await this.#handles("all");
    const group = handles ? handles.get(id) : id;
    return group ? { group } : undefined;
  }

  async isInGroup(person: string, group: string): Promise<boolean> {
    return (await this.#members(group, FRESH_MS))?.has(person) ?? false;
  }

  /** Looks up many accounts in few calls. An account that Slack withholds is undefined. */
  async accounts(ids: string[], maxAge = USUAL_AGE_MS): Promise<(User | undefined)[]> {
    const found = new Map(ids.map((id) => [id, this.#users.known(id, maxAge)]));
    const unknown = new Set(ids.filter((id) => !found.get(id)));
    for await (const page of unknown.size > SINGLE_LOOKUPS ? this.#api.pages("users.list", {}) : []) {
      for (const member of (page.members ?? []) as User[]) {
        if (!member.id || !unknown.delete(member.id)) continue;
        this.#users.set(member.id, slim(member));
        found.set(member.id, this.#users.known(member.id));
      }
      if (unknown.size <= SINGLE_LOOKUPS) break;
    }
    return Promise.all(ids.map((id) => found.get(id) ?? this.#user(id, maxAge)));
  }

  /** Every account. Slack has no lookup by name, and allows 20 pages of this list a minute. */
  everyone(): Promise<User[]> {
    const list = async (): Promise<User[]> => {
      const all: User[] = [];
      for await (const page of this.#api.pages("users.list", {}))
        all.push(...((page.members ?? []) as User[]).map(slim));
      return all;
    };
    return this.#everyone.get("all", list, USUAL_AGE_MS);
  }

  /** The name of a person, bot or channel, or the id if the lookup fails. */
  async name(id: string): Promise<string> {
    const lookup = /^[UW]/.test(id) ? this.#user(id).then(nameOf) : id[0] === "B" ? this.#bot(id) : this.#channel(id);
    return (await lookup.catch(() => undefined)) ?? id;
  }

  /** Fills the cache of channels in the background, so that no task has to wait for its channel's name. */
  listPlaces(): void {
    const list = async (): Promise<void> => {
      const args = { types: "public_channel,private_channel", exclude_archived: true };
      for await (const { channels = [] } of this.#api.pages("users.conversations", args)) {
        for (const channel of channels) this.#places.set(channel.id ?? "", infoOf(channel));
      }
    };
    this.#listing = within(SECOND, list()).catch(() => {});
  }

  lookUpPlace(id: string, maxAge = USUAL_AGE_MS): Promise<PlaceInfo> {
    const load = async (): Promise<PlaceInfo> =>
      infoOf((await this.#api.call("conversations.info", { channel: id })).channel);
    return placeInfoOrPrivate(this.#places.get(id, load, maxAge));
  }

  async describe(place: Place, { known = false } = {}): Promise<PlaceInfo> {
    const self = await this.#api.self().catch(() => undefined);
    return { ...(await this.#describe(place, known, self && linkTo(self, place))), botName: self?.name };
  }

  async #describe({ channel }: Place, known: boolean, link?: string): Promise<PlaceInfo> {
    if (channel.startsWith("D")) return { link, private: true };
    if (!known) return { ...(await this.lookUpPlace(channel)), link };
    await this.#listing;
    // Refreshes the cache for the channel's next task. The delay keeps the request from slowing the current task.
    setTimeout(() => this.lookUpPlace(channel), REFRESH_AFTER_MS).unref();
    return placeInfoOrPrivate(this.#places.known(channel) ?? Promise.resolve({ private: true }), link);
  }

  async file(file: string): Promise<FilesInfoResponse["file"]> {
    return (await this.#api.patiently("files.info", { file }).catch(() => undefined))?.file;
  }

  /** Caches `load`. A refusal by Slack is cached as undefined. Any other failure rejects and is not cached. */
  #cached<T>(load: (id: string) => Promise<T>, lookups = new Lookups<T | undefined>(CACHED)): Lookup<T> {
    const loadUnlessRefused = (id: string): Promise<T | undefined> =>
      load(id).catch((error) => {
        if (!isRefusal(error)) throw error;
        this.#log.warn({ id, ...problemOf(error) }, "Slack would not look up an id");
        return undefined;
      });
    return (id, maxAge = USUAL_AGE_MS) => lookups.get(id, () => loadUnlessRefused(id), maxAge);
  }
}
