import { DefaultRestOptions } from "discord.js";
import { judge } from "../../../src/agent/permission.ts";
import { pastOf } from "../../../src/bot/host/past.ts";
import { explain } from "../../../src/lib/errors.ts";
import { ENGLISH } from "../../../src/lib/language.ts";
import { createDiscord } from "../../../src/platforms/discord/index.ts";
import { createSlack } from "../../../src/platforms/slack/index.ts";
import chat from "../../../src/plugins/chat/index.ts";
import { memoryLog } from "../../support/log.ts";

// These tests make thousands of requests, and would spend most of their time on the SDK's limit of 50 a second.
Object.assign(DefaultRestOptions, { globalRequestsPerSecond: Infinity });

const NO_PAST = { search: async () => ({ hits: [], gaps: [] }), answersIn: async () => new Map() };

/**
 * The chat tools on a real adapter and a stand-in, with no bot around them, and no stored threads but those in `db`.
 * `posts` has what went to the outbox.
 */
export function toolsOn(standIn, access = {}, db?) {
  const { env } = standIn;
  const platform =
    standIn.name === "slack"
      ? createSlack({ botToken: env.SLACK_BOT_TOKEN, apiUrl: env.SLACK_API_URL }, { log: memoryLog(), groups: [] })
      : createDiscord({ token: env.DISCORD_TOKEN, apiUrl: env.DISCORD_API_URL }, { log: memoryLog(), cursors: {} });
  const posts = [];
  const plugin = chat({
    access: { channels: [], guilds: [], blocked: [], ...access },
    platform: () => platform,
    languageAt: () => ENGLISH,
    past: db ? pastOf(db, [platform]) : NO_PAST,
    person: (place, id) => platform.person(place, id),
    notify: async (id, place, text) => void posts.push({ id, place, text }),
  });

  function toolAt(name, { spot = { channel: standIn.channels[0] }, as = standIn.people.member, timezone } = {}) {
    const place = { platform: standIn.name, channel: spot.channel, thread: spot.thread };
    const person = { id: as, name: "asker", standing: "member", groups: [], timezone };
    if (standIn.guildId) person.guilds = [standIn.guildId];
    const context = { place, person, thread: "a-thread", callId: "a-call", signal: new AbortController().signal };
    const tool = plugin.tools(context).tools.find((one) => one.name === name);
    return { tool, context };
  }

  /** A failure comes as the model would get it. */
  async function call(name, args, options) {
    const { tool, context } = toolAt(name, options);
    return tool.run(args, context).catch((error) => ({ outcome: "failed", text: explain(error) }));
  }

  /** What becomes of a call under one rule for its tool. */
  async function verdict(rule, name, args, options) {
    const { tool, context } = toolAt(name, options);
    const session = { scope: context, state: {} };
    const { verdict } = await judge([{ match: tool.id, ...rule }], session, { tool, args, approvedBy: [] });
    return typeof verdict === "string" ? verdict : "deny";
  }

  /** A call's arguments as the history would have them. */
  function pinned(name, args, options) {
    const { tool, context } = toolAt(name, options);
    return tool.pin(args, context);
  }

  return { call, verdict, pinned, posts, channels: platform.channels };
}

export const messagesIn = ({ text }) =>
  text
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));
