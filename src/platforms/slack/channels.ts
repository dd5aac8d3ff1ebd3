// Slack's channels for the `chat` tools: what each is, and who is in it.

import type { ConversationsInfoResponse } from "@slack/web-api";
import { ThreadlingError } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Channel, Channels, Target } from "../../port/platform.ts";
import { orAbsent } from "../common/failures.ts";
import { Lookups } from "../common/lookups.ts";
import type { Api } from "./api.ts";
import type { Reader } from "./channel-reader.ts";
import { type Directory, FRESH_MS, profileOf, standingOf, type User } from "./directory.ts";
import { linkTo, placeOf } from "./message.ts";

/** With the fields that the SDK's type lacks. */
type Conversation = Omit<NonNullable<ConversationsInfoResponse["channel"]>, "properties"> & {
  user?: string;
  is_read_only?: boolean;
  properties?: { posting_restricted_to?: Restriction; threads_restricted_to?: Restriction };
};

/** Who may post: kinds of account, people and user groups. */
interface Restriction {
  type?: string[];
  user?: string[];
  subteam?: string[];
}

const ID = /^[CDG][A-Z0-9]{8,}$/;
/** Up to this many members are looked up afresh at every call. More would use up Slack's rate limit. */
const FRESH_MEMBERS = 15;
/** How long a larger channel's guest list is cached, and how old the accounts in it may be: five minutes in all. */
const MAX_AGE_MS = { standings: 4 * MINUTE, accounts: MINUTE };

/** The values of `Restriction.type` that apply to an account. They are undocumented, so unknown values admit nobody. */
function typesOf(account: User, team: string): string[] {
  const types = {
    ra: true,
    regular: standingOf(account, team) === "member",
    admin: account.is_admin,
    owner: account.is_owner,
  };
  return Object.entries(types).flatMap(([type, covers]) => (covers ? type : []));
}

function targetOf(text: string): Target | undefined {
  if (ID.test(text)) return { channel: text };
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/(^|\.)slack(-gov)?\.com$/.test(url.hostname)) return undefined;
  const channel = url.pathname.split("/").find((part) => ID.test(part)) ?? url.searchParams.get("channel") ?? "";
  const [, seconds, micros] = /[/p-](\d{10})\.?(\d{6})\/?$/.exec(url.pathname) ?? [];
  const message = seconds && `${seconds}.${micros}`;
  const thread = url.searchParams.get("thread_ts")?.match(/^\d{10}\.\d{6}/)?.[0] ?? message;
  return ID.test(channel) ? { channel, thread, message } : undefined;
}

const channelOf = (found: Conversation, thread?: string): Channel => ({
  place: placeOf(found.id ?? "", thread),
  name: found.name,
  public: found.is_private === false && !found.is_im && !found.is_mpim,
  person: found.is_im ? found.user : undefined,
});

export function channelsOf(api: Api, directory: Directory, reader: Reader): Channels {
  /** By channel, whether each member is a guest. A large channel has more members than the directory caches. */
  const standings = new Lookups<Map<string, boolean>>(100);

  async function info(channel: string): Promise<Conversation | undefined> {
    const found = (await api.patiently("conversations.info", { channel }).catch(orAbsent))?.channel;
    return found?.is_member === false ? undefined : (found as Conversation | undefined);
  }

  async function membersOf({ place: { channel } }: Channel): Promise<string[]> {
    const members: string[] = [];
    for await (const page of api.pages("conversations.members", { channel })) members.push(...(page.members ?? []));
    return members;
  }

  /** A channel restricts posts at its top and replies in its threads separately. */
  async function mayPost({ place }: Channel, person: string, types: string[]): Promise<boolean> {
    const found = await info(place.channel);
    if (!found || found.is_archived || found.is_read_only) return false;
    const only = found.properties?.[place.thread ? "threads_restricted_to" : "posting_restricted_to"];
    if (!only) return true;
    const { type = ["admin"], user = [], subteam = [] } = only;
    if (user.includes(person) || type.some((one) => types.includes(one))) return true;
    return (await Promise.all(subteam.map((group) => directory.isInGroup(person, group)))).includes(true);
  }

  return {
    targetOf,
    async get({ channel, thread, message }) {
      const found = await info(channel);
      return found && { ...channelOf(found, thread), message };
    },
    async list() {
      const found: Conversation[] = [];
      const args = { types: "public_channel,private_channel,mpim", exclude_archived: true };
      for await (const page of api.pages("users.conversations", args))
        found.push(...((page.channels ?? []) as Conversation[]));
      return found.map((one) => channelOf(one));
    },
    async hasGuests(channel) {
      const [{ team }, found] = await Promise.all([api.self(), info(channel.place.channel)]);
      if (!found || found.is_shared || found.is_ext_shared || found.is_pending_ext_shared || found.is_org_shared)
        return true;
      // Members are listed at each call, so that a guest who has just joined counts.
      const members = await membersOf(channel);
      const isLarge = members.length > FRESH_MEMBERS;
      const isGuest = isLarge
        ? await standings.get(channel.place.channel, async () => new Map(), MAX_AGE_MS.standings)
        : new Map<string, boolean>();
      const unknown = members.filter((id) => !isGuest.has(id));
      const accounts = await directory.accounts(unknown, isLarge ? MAX_AGE_MS.accounts : FRESH_MS);
      for (const [n, id] of unknown.entries())
        isGuest.set(id, !accounts[n] || standingOf(accounts[n], team) === "guest");
      return members.some((id) => isGuest.get(id));
    },
    async openTo(person, channels, to) {
      const [{ team }, [account]] = await Promise.all([api.self(), directory.accounts([person], FRESH_MS)]);
      const standing = standingOf(account, team);
      const types = account ? typesOf(account, team) : [];
      const open: Channel[] = [];
      for (const channel of standing === "outsider" ? [] : channels) {
        // A guest sees only the channels that they were added to, even of the public ones.
        const sees =
          (channel.public && standing === "member") || (await membersOf(channel).catch(orAbsent))?.includes(person);
        if (sees && (to === "read" || (await mayPost(channel, person, types)))) open.push(channel);
      }
      return open;
    },
    read: (channel, range) => reader.read(channel, range),
    search: (channels, words, range) => reader.search(channels, words, range),
    linkTo: async (place, message) => linkTo(await api.self(), place, message),
    async people(_, { channel }) {
      const { team } = await api.self();
      const accounts = await (channel ? directory.accounts(await membersOf(channel)) : directory.everyone());
      return accounts.flatMap((account) => profileOf(account, team) ?? []);
    },
    async dm(users) {
      const { channel } = await api.patiently("conversations.open", { users });
      if (!channel?.id) throw new ThreadlingError("slack-failed", "Slack did not open the DM.", "Try again.");
      return placeOf(channel.id);
    },
  };
}
