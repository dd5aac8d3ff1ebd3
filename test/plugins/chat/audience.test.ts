// Each workspace is built from who may see what, so the expected answer never comes from the code under test.
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openStore } from "../../../src/store/open.ts";
import { person, replied, asked as request, seed, tempDir } from "../../cli/data/harness.ts";
import { startDiscord } from "../../support/discord/index.ts";
import { PERMISSIONS } from "../../support/discord/rules.ts";
import { snowflake } from "../../support/discord/world.ts";
import { startSlack } from "../../support/slack/index.ts";
import { toolsOn } from "./harness.ts";

// A room is `{ spot, name?, viewers, team, open?, parent?, direct? }`. `open`: every full member of `team` sees it.

const pick = (people, bits) => people.filter((_, index) => bits & (1 << index));

function slackRoom(slack, { kind, bits }, name, channel) {
  const { member, colleague, admin, outsider } = slack.people;
  const team = [member, colleague, admin];
  if (kind === "dm") {
    const person = [...team, slack.guest, outsider][bits % 5];
    return [{ spot: slack.dmOf(person), viewers: [person], team, direct: true }];
  }
  const members = [...pick(team, bits), ...(bits & 8 ? [slack.guest] : []), ...(bits >> 4 === 2 ? [outsider] : [])];
  // Until an invitation is accepted, nobody from outside is among the members.
  const shared = [{}, {}, { is_ext_shared: true }, { is_pending_ext_shared: true }][bits >> 4];
  const open = kind === "public";
  slack.describe(channel, { name, members, private: !open, fields: shared });
  const viewers = [...(open ? team : []), ...members, ...(bits >> 4 === 3 ? ["U0INVITED"] : [])];
  return [{ spot: { channel }, name, viewers, team, open }];
}

function discordRoom(discord, { kind, bits }, name) {
  const { member, colleague, admin: owner, outsider } = discord.people;
  const team = [member, colleague, owner];
  const some = pick([member, colleague], bits);
  if (kind === "dm") {
    const person = [...team, outsider][bits % 4];
    return [{ spot: discord.dmOf(person), viewers: [person], team, direct: true }];
  }
  if (kind === "abroad") {
    const [guild, viewers] = [snowflake(), [outsider, ...some]];
    discord.otherGuilds.set(guild, [discord.botId, ...viewers]);
    return [
      { spot: { channel: discord.addChannel("text", name, guild) }, name, viewers, team: viewers, guild, open: true },
    ];
  }
  const role = snowflake();
  for (const person of some) discord.members.get(person).push(role);
  const rule = (id, allow, deny) => ({ id, allow: String(allow), deny: String(deny) });
  const { ViewChannel: view, ReadMessageHistory: history } = PERMISSIONS;
  const closed = [rule(discord.guildId, 0, view), rule(discord.botId, view, 0)];
  const others = team.filter((person) => !some.includes(person));
  const [permission_overwrites, viewers] = {
    public: [[], team],
    members: [
      [...closed, ...some.map((person) => rule(person, view, 0))],
      [owner, ...some],
    ],
    role: [
      [...closed, rule(role, view, 0)],
      [owner, ...some],
    ],
    roleShutOut: [[rule(role, 0, view)], others],
    noHistory: [[rule(role, 0, history)], others],
    allButOne: [
      [...closed, rule(role, view, 0), rule(member, 0, view)],
      [owner, ...some.filter((one) => one !== member)],
    ],
  }[kind];
  const channel = discord.addChannel("text", name);
  discord.describe(channel, { permission_overwrites });
  const room = { spot: { channel }, name, viewers, team, open: kind === "public" };
  if (!(bits & 4)) return [room];
  const thread = discord.addThread(channel, { kind: "privateThread", name: `${name}-aside` });
  thread.members = pick([member, colleague], bits >> 3);
  const inside = viewers.filter((person) => person === owner || thread.members.includes(person));
  return [room, { spot: { channel, thread: thread.channel.id }, viewers: inside, team, parent: room }];
}

const WORLDS = {
  slack: { start: startSlack, roomsOf: slackRoom, kinds: ["public", "public", "private", "dm"], missing: "W0NOWHERE" },
  discord: {
    start: startDiscord,
    roomsOf: discordRoom,
    kinds: ["public", "public", "members", "role", "roleShutOut", "noHistory", "allButOne", "abroad", "dm", "dm"],
    missing: "100000000000000001",
  },
};

/** What the manual promises will be read. */
function isPromised(here, source) {
  if (source === here || source === here.parent) return true;
  if (here.direct) return source.viewers.includes(here.viewers[0]);
  return Boolean(source.open) && source.guild === here.guild && here.viewers.every((one) => here.team.includes(one));
}

test.each(Object.keys(WORLDS))(
  "on %s, a thread gets only what all who see it may see",
  { timeout: 300_000 },
  async (platform) => {
    const { start, roomsOf, kinds, missing } = WORLDS[platform];
    const room = fc.record({ kind: fc.constantFrom(...kinds), bits: fc.noBias(fc.nat(63)), form: fc.nat(3) });
    const outcomes = new Set();
    const property = fc.asyncProperty(fc.array(room, { minLength: 4, maxLength: 6 }), fc.nat(), async (plans, at) => {
      const [chat, store] = [await start(), await openStore({ file: join(tempDir(), "store.db") })];
      try {
        // The stand-in's own channels would only slow the search.
        for (const id of platform === "discord" ? chat.channels : []) chat.rooms.delete(id);
        const built = plans.flatMap((plan, n) =>
          roomsOf(chat, plan, `room${n}x`, chat.channels[n]).map((one) => Object.assign(one, { form: plan.form })),
        );
        const rooms = [...new Map(built.map((one) => [one.spot.thread ?? one.spot.channel, one])).values()];
        for (const [n, one] of rooms.entries()) one.said = chat.say(one.spot, `needle secret${n}x`, { offline: true });
        const here = rooms[at % rooms.length];
        const { call, channels: lookups } = toolsOn(chat, {}, store.db);
        // Each room also has a stored thread that the platform's own search does not give.
        for (const [n, { spot }] of rooms.entries()) {
          const { thread = `10000000000000000${n}`, ...place } = (await lookups.get(spot)).place;
          const entries = [request(person("U0ASKER01"), `thimble asked${n}x`), replied(`thimble answered${n}x`)];
          await seed(store.db, `${platform}:${place.channel}:${thread}`, entries, { ...place, from: entries.length });
        }
        const asked = { spot: here.spot, as: here.viewers[0] };
        const refusal = await call("read", { target: missing }, asked);
        const found = await call("search", { query: "needle" }, asked);
        const stored = await call("search", { query: "thimble" }, asked);
        const byAuthor = await call("search", { from: "U0ASKER01" }, asked);
        expect([refusal.outcome, found.outcome, stored.outcome]).toEqual(["failed", "ok", "ok"]);

        for (const [n, source] of rooms.entries()) {
          const id = source.spot.thread ?? source.spot.channel;
          // The last is a link that passes a private thread off as a message in its channel.
          const forged = source.parent && `https://discord.com/channels/${chat.guildId}/${source.spot.channel}/${id}`;
          const target = [id, chat.linkTo(source.said), source.name && `#${source.name}`, forged][source.form] || id;
          const result = await call("read", { target }, asked);
          outcomes.add(result.outcome);
          if (isPromised(here, source)) {
            expect(here.viewers.filter((person) => !source.viewers.includes(person))).toEqual([]);
            expect(result.text).toContain(`secret${n}x`);
            expect(result.private).toBe(!source.open);
            if (source.name) expect(found.text).toContain(`secret${n}x`);
            if (!source.open && found.text.includes(`secret${n}x`)) expect(found.private).toBe(true);
            const named = await call("search", { query: "thimble", channel: target }, asked);
            expect(named.text.match(/(asked|answered)\d+x/g).sort()).toEqual([`answered${n}x`, `asked${n}x`]);
            expect(named.private).toBe(!source.open);
            if (source.name || source === here) {
              expect(stored.text).toContain(`answered${n}x`);
              expect(byAuthor.text).toContain(`asked${n}x`);
            }
          } else {
            for (const part of [`asked${n}x`, `answered${n}x`, source.name ?? id, id])
              expect(stored.text + byAuthor.text).not.toContain(part);
            expect(result).toEqual(refusal);
            expect(await call("search", { query: "needle", channel: target }, asked)).toEqual(refusal);
            for (const part of [`secret${n}x`, source.name ?? id, id]) expect(found.text).not.toContain(part);
          }
        }
        const isSearched = ({ name, spot }) => name || (platform === "slack" && spot.channel.startsWith("D"));
        const channels = rooms.filter((source) => isSearched(source) && isPromised(here, source));
        expect(found.text).toMatch(new RegExp(`^${channels.length} messages.* the ${channels.length} channels`));
      } finally {
        await Promise.all([chat.close(), store.close()]);
      }
    });
    const runs = process.env.AUDIENCE_RUNS;
    await fc.assert(property, { ...(runs ? { numRuns: Number(runs) } : { numRuns: 20, seed: 7 }), endOnFailure: true });
    expect([...outcomes].sort()).toEqual(["failed", "ok"]);
  },
);
