import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { applicationIdOf, checkDiscord, discordInviteLink } from "../../../src/platforms/discord/setup.ts";
import { PERMISSIONS } from "../../support/discord/rules.ts";
import { offline, standIn } from "./harness.ts";

const ACCESS = { users: [], channels: [], guilds: [], admins: [], guests: false };
const SOURCE = new URL("../../../src/platforms/discord/", import.meta.url);
const check = (discord, { token = discord.token, guilds = [], channels = [] } = {}) =>
  checkDiscord({ token, apiUrl: discord.env.DISCORD_API_URL }, { ...ACCESS, guilds, channels });
const faults = (checks) =>
  checks.filter(({ status }) => status !== "ok").map(({ detail, remedy }) => `${detail} ${remedy}`);

/** Each route of discord.js that the adapter uses, with the permissions that its use needs. */
const NEEDS = {
  channel: ["ViewChannel"],
  channelMessage: ["ViewChannel", "ReadMessageHistory"],
  channelMessages: ["ViewChannel", "ReadMessageHistory", "SendMessages", "SendMessagesInThreads", "AttachFiles"],
  channelThreads: ["ViewChannel", "ReadMessageHistory"],
  channelTyping: ["SendMessages", "SendMessagesInThreads"],
  threads: ["CreatePublicThreads", "SendMessages"],
};
const NEED_NONE = `applicationCommands currentApplication gatewayBot guild guildActiveThreads guildChannels guildMember
  guildMembersSearch interactionCallback threadMembers user userChannels userGuilds webhook webhookMessage`.split(
  /\s+/,
);

const invited = () => BigInt(new URL(discordInviteLink("1")).searchParams.get("permissions"));
const bitsOf = (names) => [...names].reduce((bits, name) => bits | PERMISSIONS[name], 0n);

test("the invite link asks for exactly what the routes in the code need", () => {
  const source = readdirSync(SOURCE)
    .map((name) => readFileSync(new URL(name, SOURCE), "utf8"))
    .join("\n");
  const used = new Set([...source.matchAll(/\bRoutes\.(\w+)/g)].map(([, route]) => route));
  expect(used).toEqual(new Set([...Object.keys(NEEDS), ...NEED_NONE]));
  expect(invited()).toBe(bitsOf(Object.values(NEEDS).flat()));
  expect(discordInviteLink("123")).toContain("client_id=123&scope=bot+applications.commands");
});

test("every permission in the invite link is used", async () => {
  const { discord, platform, newPlace, top } = await offline();
  const place = newPlace();
  const id = await platform.post(place, { text: "", file: { name: "a.txt", data: Buffer.from("a") } }, "m1");
  await platform.post({ platform: "discord", ...top }, { text: "report" }, "m2");
  await platform.earlier(place, id);
  expect(bitsOf(discord.needed)).toBe(invited());
});

test("a token gives its application's id", async () => {
  const { token, botId } = await standIn();
  expect(applicationIdOf(token)).toBe(botId);
  expect(["", "xoxb-1-2", botId, "a.b.c"].map(applicationIdOf).filter(Boolean)).toEqual([]);
});

test("a sound set-up passes without a login", async () => {
  const discord = await standIn();
  expect((await check(discord)).map(({ status }) => status)).toEqual(["ok", "ok", "ok", "ok"]);
  discord.application.bot_public = true;
  expect(faults(await check(discord, { guilds: [discord.guildId] }))).toEqual([]);
  expect(discord.gateway.identifies).toBe(0);
});

test.each([
  ["Reset Token", (discord) => ({ token: `${discord.token}x` })],
  ["such as the client secret", () => ({ token: "a-client-secret" })],
  ["Message Content Intent", (discord) => void Object.assign(discord.application, { flags: 0 })],
  ["Public Bot", (discord) => void Object.assign(discord.application, { bot_public: true })],
  [
    "Interactions Endpoint URL",
    (discord) => void Object.assign(discord.application, { interactions_endpoint_url: "x" }),
  ],
  ["in no server. Invite it: https://", (discord) => void Object.assign(discord, { joined: false })],
  ["none of the servers in access.guilds", () => ({ guilds: ["100000000000000001"] })],
  ["lacks Send Messages in Threads", (discord) => void discord.granted.delete("SendMessagesInThreads")],
  ["cannot be reached", (discord) => discord.close().then(() => {})],
])("a broken set-up is named: %s", async (words, spoil) => {
  const discord = await standIn();
  expect(faults(await check(discord, await spoil(discord)))).toEqual([expect.stringContaining(words)]);
});

test("a channel's overrides are seen, and are a fault where access.channels lists it", async () => {
  const discord = await standIn();
  const [muted, restored, closed] = discord.channels;
  const overwrite = (id, allow, deny) => ({ id, allow: String(bitsOf(allow)), deny: String(bitsOf(deny)) });
  const override = (id, name, ...permission_overwrites) =>
    Object.assign(discord.room(id).channel, { name, permission_overwrites });
  const mute = overwrite(discord.guildId, [], ["SendMessagesInThreads"]);
  override(muted, "muted", mute);
  override(restored, "restored", mute, overwrite(discord.botId, ["SendMessagesInThreads"], []));
  override(closed, "closed", overwrite(discord.guildId, [], ["ViewChannel"]));
  const found = async (...channels) =>
    (await check(discord, { channels })).flatMap(({ status, detail }) =>
      status === "ok" ? [] : `${status}: ${detail}`,
    );
  const denied = "In Team the bot is denied Send Messages in Threads in #muted.";
  expect(await found()).toEqual([`warning: ${denied}`]);
  expect(await found(muted)).toEqual([`fault: ${denied}`]);
  expect(await found(restored, "C0SLACK01")).toEqual([]);
  for (const id of [closed, "100000000000000001"])
    expect(await found(id)).toEqual([`fault: The bot sees no channel ${id}, which access.channels lists.`]);
});
