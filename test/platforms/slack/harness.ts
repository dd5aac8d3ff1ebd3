import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, vi } from "vitest";
import { createSlack } from "../../../src/platforms/slack/index.ts";
import { memoryLog } from "../../support/log.ts";
import { startSlack } from "../../support/slack/index.ts";
import { until } from "../../support/until.ts";

/** Keeps what it is given. Like the real inbox, it reads a message once, however often that arrives. */
function recordingInbox() {
  const seen = new Set();
  const inbox = {
    arrivals: [],
    messages: [],
    clicks: [],
    edits: [],
    deletions: [],
    reactions: [],
    connections: 0,
    commands: ["help", "schedules"].map((word) => ({ word, summary: word })),
    async receive(arrival) {
      inbox.arrivals.push(arrival);
      if (arrival.ids.some((id) => seen.has(id))) return;
      for (const id of arrival.ids) seen.add(id);
      inbox.messages.push({ ...(await arrival.read()), arrival });
    },
    edited: async (arrival) => void inbox.edits.push(arrival),
    deleted: async (place, id) => void inbox.deletions.push({ place, id }),
    placeDeleted: async (place) => void inbox.deletions.push({ place }),
    reacted: async (reaction) => void inbox.reactions.push(reaction),
    click: async (click) => void inbox.clicks.push(click),
    openForm: async () => ({ note: "No form." }),
    submitForm: async () => ({}),
    command: async (word) => [{ text: `Ran ${word}.` }],
    home: async () => "Home.",
    connected: () => void inbox.connections++,
  };
  return inbox;
}

export const settingsOf = ({ env }) => ({
  botToken: env.SLACK_BOT_TOKEN,
  appToken: env.SLACK_APP_TOKEN,
  apiUrl: env.SLACK_API_URL,
});

/** A stand-in that must see no misuse and no ping by the end of the test. */
export async function standIn(port = 0) {
  const slack = await startSlack(port);
  onTestFinished(async () => {
    await slack.close();
    expect({ refused: slack.refused, pings: slack.pings }).toEqual({ refused: [], pings: [] });
  });
  return slack;
}

/** An adapter on a stand-in, not yet started. */
export async function setUp({ slack, settings, ...deps } = {}) {
  slack ??= await standIn();
  const log = memoryLog();
  const inbox = recordingInbox();
  const platform = createSlack({ ...settingsOf(slack), ...settings }, { log, groups: [], ...deps });
  onTestFinished(() => platform.stop());
  const [channel] = slack.channels;
  const top = { platform: "slack", channel };
  const calls = (method) => slack.calls.filter((call) => call.method === method);
  const openThread = (text = "A request") => ({ ...top, thread: slack.say(top, text, { offline: true }).thread });
  const start = async () => {
    await platform.start(inbox);
    await until("the connection", () => platform.health().ok);
  };
  /** Says something and resolves with what the inbox read. */
  const hear = (text, options = {}, spot = top) => {
    const { id } = slack.say(spot, text, options);
    return until("the message", () => inbox.messages.find((message) => message.id === id));
  };
  const acknowledged = () => until("every acknowledgement", () => !slack.delivery.unacknowledged.size);
  return { slack, log, inbox, platform, channel, top, calls, openThread, start, hear, acknowledged };
}

export async function connected(options = {}) {
  const stage = await setUp(options);
  await stage.start();
  return stage;
}

/** Moves the clocks that caches and pauses read, and leaves timers alone. */
export function skipTime(ms) {
  for (const clock of [Date, performance]) {
    const now = clock.now.bind(clock);
    const spy = vi.isMockFunction(clock.now) ? clock.now : vi.spyOn(clock, "now");
    const before = spy.getMockImplementation() ?? now;
    spy.mockImplementation(() => before() + ms);
    onTestFinished(() => spy.mockRestore());
  }
}

/** Serves the adapter's route on loopback, with the request's body unread, and resolves with its URL. */
export async function serve({ routes: [route] }) {
  const server = createServer(route.handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}${route.path}`;
}
