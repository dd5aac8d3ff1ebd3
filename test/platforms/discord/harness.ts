import { expect, onTestFinished } from "vitest";
import { createDiscord } from "../../../src/platforms/discord/index.ts";
import { startDiscord } from "../../support/discord/index.ts";
import { memoryLog } from "../../support/log.ts";
import { until } from "../../support/until.ts";

export const LIVE = [{ action: "stop", label: "Stop" }];

/** A stand-in that ends with the test, which fails if the bot misused it or pinged anyone. */
export async function standIn() {
  const discord = await startDiscord();
  onTestFinished(async () => {
    await discord.close();
    expect(discord.refused).toEqual([]);
    expect(discord.pings).toEqual([]);
  });
  return discord;
}

function memoryCursors() {
  const values = new Map();
  return {
    get: async (key) => values.get(key),
    set: async (key, value) => void values.set(key, value),
    claim: async (key) => !values.has(key) && Boolean(values.set(key, "")),
  };
}

function recordingInbox() {
  const inbox = {
    arrivals: [],
    clicks: [],
    edits: [],
    deletions: [],
    reactions: [],
    sessions: 0,
    commands: [{ word: "help", summary: "What I can do" }],
    receive: async (arrival) => void inbox.arrivals.push(arrival),
    edited: async (arrival) => void inbox.edits.push(arrival),
    deleted: async (place, id) => void inbox.deletions.push({ place, id }),
    placeDeleted: async (place) => void inbox.deletions.push({ place }),
    reacted: async (reaction) => void inbox.reactions.push(reaction),
    click: async (click) => void inbox.clicks.push(click),
    connected: () => inbox.sessions++,
  };
  return inbox;
}

/** An adapter that is not connected yet. */
export function adapter(discord, { cursors = memoryCursors(), token = discord.token, inbox: overrides = {} } = {}) {
  const log = memoryLog();
  const inbox = Object.assign(recordingInbox(), overrides);
  const platform = createDiscord({ token, apiUrl: discord.env.DISCORD_API_URL }, { log, cursors });
  onTestFinished(() => platform.stop());
  const arrivalOf = (said) => until("the arrival", () => inbox.arrivals.find(({ ids }) => ids.includes(said.id)));
  const top = { channel: discord.channels[0] };
  return {
    ...{ discord, platform, inbox, log, cursors, top, arrivalOf },
    hear: (...args) => arrivalOf(discord.say(...args)),
    callsTo: (method) => discord.calls.filter((call) => call.method === method),
    texts: (spot) => discord.shown(spot).map(({ text }) => text),
    /** The place of a new mention at the top of a channel, as it would be stored. */
    newPlace: (spot = top) => {
      const { channel, thread } = discord.say(spot, "a request", { mention: true });
      return { platform: "discord", channel, thread, guild: discord.guildId, title: "a request" };
    },
  };
}

export async function connect(bot) {
  await bot.platform.start(bot.inbox);
  await until("the connection", () => bot.platform.health().ok && bot.inbox.sessions);
  return bot;
}

export const offline = async (options?) => adapter(await standIn(), options);
export const online = async (options?) => connect(await offline(options));

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
