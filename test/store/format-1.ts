// Brings back the moment at which test/fixtures/format-1.sql was written: the store, the chats, the clock and a server.
import { sql } from "kysely";
import { onTestFinished, vi } from "vitest";
import { openStore, using } from "../../src/store/open.ts";
import { startDiscord } from "../support/discord/index.ts";
import { json, listen } from "../support/loopback.ts";
import { Thread } from "../support/team.ts";
import { fixture } from "./released.ts";

export const world = JSON.parse(String(fixture("format-1/world.json")));

/** The store's inbox has these, and `world.slack` does not. The bot would take them for deleted. */
const UNREAD_REPLIES = {
  "question-replied": "1798356233.985000",
  "approval-replied": "1798356233.986000",
  "retry-replied": "1798356233.986001",
};

export const loadStore = (location) =>
  using(openStore(location, { format: 1 }), async ({ db, engine }) => {
    for (const statement of String(fixture("format-1.sql")).split(/(?<=\);)\n\n/)) await sql.raw(statement).execute(db);
    if (engine === "sqlite") return;
    for (const table of ["inbox", "outbox"]) {
      await sql.raw(`select setval('${table}_id_seq', max(id)) from ${table}`).execute(db);
    }
  });

/** Sets up all but the store around a Slack team. `threads` are by the names in the fixture. */
export async function restoreWorld(team) {
  // Approvals, grants and sign-in codes would have expired by now.
  vi.useFakeTimers({ toFake: ["Date"], now: world.at + 60_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());

  for (const message of world.slack) team.chat.workspace.add(structuredClone(message));
  for (const [name, ts] of Object.entries(UNREAD_REPLIES)) {
    const { channel, thread } = world.threads[name];
    team.chat.workspace.add({ channel, ts, thread_ts: thread, user: team.people.member, text: "Make it Quito." });
  }
  const [discord, tracker] = [await restoreDiscord(), await restoreTracker()];
  Object.assign(team.env, discord.env, { SECRET_KEY: "a-long-enough-key-for-the-tests" });
  Object.assign(team.agent, world.agent, { limits: {} });
  const [ops] = team.agent.servers;
  team.agent.servers.push(
    { ...ops, name: "forms" },
    { name: "tracker", type: "http", url: world.tracker.url, oauth: "user" },
  );

  const chatOf = (name) => (name.startsWith("discord") ? discord : team.chat);
  const threads = Object.entries(world.threads).map(([name, spot]) => [name, new Thread(chatOf(name), spot)]);
  return { threads: Object.fromEntries(threads), discord, tracker };
}

async function restoreDiscord() {
  const { ids, channel, messages } = world.discord;
  const discord = await startDiscord();
  onTestFinished(() => discord.close());
  const room = discord.room(discord.channels[0]);
  Object.assign(room.channel, { id: channel, guild_id: ids.guildId });
  Object.assign(discord, ids, { rooms: new Map([[channel, room]]), channels: [channel] });
  discord.application.id = ids.botId;
  discord.members.set(ids.botId, [discord.roles.bot]).set(ids.people.member, []);
  for (const message of structuredClone(messages)) {
    const { channel_id: id, author } = message;
    discord.store(discord.rooms.get(id) ?? discord.addThread(channel, { id, offline: true }), author.id, message);
  }
  return discord;
}

/**
 * An MCP server that knows the tokens of then, and issues no more. A stored token is bound to its server's URL, whose
 * port may be taken today, so `fetch` leads that URL here.
 */
async function restoreTracker() {
  const tracker = { otherRequests: [] };
  const { origin, close } = await listen(({ url, method: verb, headers }, response, body) => {
    if (url !== "/mcp") tracker.otherRequests.push(url);
    if (url !== "/mcp" || verb !== "POST") return json(response, 405, {});
    const { id, method, params } = JSON.parse(body);
    const account = world.tracker.accounts[headers.authorization?.slice("Bearer ".length)];
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/call" && !account) return json(response, 401, {}, { "www-authenticate": "Bearer" });
    const serverInfo = { name: "tracker", version: "1" };
    const whoami = { name: "whoami", annotations: { readOnlyHint: true }, inputSchema: { type: "object" } };
    const results = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
      "tools/list": { tools: [whoami] },
      "tools/call": { content: [{ type: "text", text: `you are ${account}` }] },
    };
    const error = { code: -32601, message: `No method ${method}` };
    json(response, 200, { jsonrpc: "2.0", id, ...(results[method] ? { result: results[method] } : { error }) });
  });
  const [realFetch, then] = [fetch, `${new URL(world.tracker.url).origin}/`];
  // Another stand-in may have got that very port. Theirs are the paths under /v1 and /api.
  const isTracker = (url) => url.startsWith(then) && !/^(v1|api)\//.test(url.slice(then.length));
  vi.stubGlobal("fetch", (url, init) =>
    realFetch(isTracker(String(url)) ? String(url).replace(then, `${origin}/`) : url, init),
  );
  onTestFinished(() => {
    vi.unstubAllGlobals();
    return close();
  });
  return tracker;
}
