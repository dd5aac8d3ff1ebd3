import { type APIApplication, type APIUser, RESTJSONErrorCodes as Code, Routes } from "discord.js";
import type { Person, Place } from "../../agent/scope.ts";
import { MINUTE, SECOND } from "../../util/limits.ts";
import { Lookups } from "../common/lookups.ts";
import { type Api, answered } from "./api.ts";
import type { Directory } from "./directory.ts";

const ROLES_AGE_MS = 30 * SECOND;

export interface Member {
  roles: string[];
  nick?: string | null;
  user?: APIUser;
}

export const nameOf = (user: APIUser, member?: Member): string => member?.nick ?? user.global_name ?? user.username;

/** Who people are and where they stand. It rejects rather than guess. */
export class People {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #members = new Lookups<Member | undefined>(2000);
  readonly #isPublic = new Lookups<boolean>(1);
  #publicReadAt = 0;

  constructor(api: Api, directory: Directory) {
    this.#api = api;
    this.#directory = directory;
  }

  /** Call when the bot may have joined a server, as it does when a stranger invites it. */
  reconsider(): void {
    this.#isPublic.clear();
    this.#anyoneMayInvite().catch(() => {});
  }

  /** An event in a server brings its `member`, which saves the lookup. */
  async of(user: APIUser, guild: string | undefined, member?: Member): Promise<Person> {
    if (user.bot) return { id: user.id, name: nameOf(user), standing: "bot", groups: [], guilds: guild ? [guild] : [] };
    if (guild && member) this.#members.set(`${guild}:${user.id}`, { roles: member.roles, nick: member.nick, user });
    const memberships = await this.#memberships(user.id, guild);
    const members = [...memberships.values()];
    const inside = members.length > 0 && ((await this.#anyoneMayInvite()) ? "unvetted" : "member");
    return {
      id: user.id,
      name: nameOf(user, guild ? members[0] : undefined),
      standing: inside || "outsider",
      groups: members.flatMap(({ roles }) => roles),
      guilds: [...memberships.keys()],
    };
  }

  async byId(place: Place, id: string): Promise<Person> {
    const guild = place.direct ? undefined : (place.guild ?? (await this.#directory.channel(place.channel)).guild_id);
    const [member] = (await this.#memberships(id, guild)).values();
    return this.of(member?.user ?? (await this.#api.read<APIUser>(Routes.user(id))), guild);
  }

  /** By server: the one given or, for a DM, each of the bot's. */
  async #memberships(user: string, guild: string | undefined): Promise<Map<string, Member>> {
    const guilds = guild ? [guild] : await this.#directory.guilds();
    const members = await Promise.all(guilds.map((id) => this.#member(id, user)));
    return new Map(guilds.flatMap((id, index) => (members[index] ? [[id, members[index]]] : [])));
  }

  #member(guild: string, user: string): Promise<Member | undefined> {
    const read = (): Promise<Member | undefined> =>
      this.#api.read<Member>(Routes.guildMember(guild, user)).catch((error) => {
        if (!answered(error, Code.UnknownMember, Code.UnknownUser, Code.UnknownGuild, Code.MissingAccess)) throw error;
        return undefined;
      });
    return this.#members.get(`${guild}:${user}`, read, ROLES_AGE_MS);
  }

  /** An old answer is renewed in the background, so that no message waits for it. */
  #anyoneMayInvite(): Promise<boolean> {
    const read = async (): Promise<boolean> => {
      this.#publicReadAt = Date.now();
      return (await this.#api.read<APIApplication>(Routes.currentApplication())).bot_public !== false;
    };
    const known = this.#isPublic.get("app", read);
    if (Date.now() - this.#publicReadAt > 5 * MINUTE) {
      read().then(
        (isPublic) => this.#isPublic.set("app", isPublic),
        () => this.#isPublic.clear(),
      );
    }
    return known;
  }
}
