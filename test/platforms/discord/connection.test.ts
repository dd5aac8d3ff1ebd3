import { expect, test } from "vitest";
import { until } from "../../support/until.ts";
import { adapter, connect, offline, online, standIn } from "./harness.ts";

const faultOf = ({ platform }, part) => until(part, () => platform.health().detail?.includes(part));
const errorsIn = ({ log }) => log.lines.filter(({ level }) => level === "error");

/** Resolves once another bot has reconnected three times. By then the bot under test would have tried too. */
async function chancesToReconnect() {
  const { discord } = await online();
  for (const resumes of [1, 2, 3]) {
    discord.dropConnections();
    await until("the other bot to reconnect", () => discord.gateway.resumes === resumes);
  }
}

test("a dropped socket shows in health and is resumed, with what was said meanwhile", async () => {
  const bot = await online();
  const { discord } = bot;
  discord.dropConnections();
  const said = discord.say(bot.top, "anyone?", { mention: true });
  await faultOf(bot, "lost");
  await bot.arrivalOf(said);
  await until("health", () => bot.platform.health().ok);
  expect([discord.gateway.identifies, discord.gateway.resumes, bot.inbox.sessions]).toEqual([1, 1, 1]);
});

test("a session that cannot be resumed is replaced, which starts a catch-up", async () => {
  const { discord, inbox, hear, top } = await online();
  discord.gateway.expireSessions();
  discord.dropConnections();
  await until("a second session", () => inbox.sessions === 2);
  expect((await hear(top, "back", { mention: true })).mention).toBe(true);
});

test("a socket that stops answering heartbeats is replaced", async () => {
  const bot = await offline();
  bot.discord.gateway.heartbeatMs = 200;
  await connect(bot);
  bot.discord.gateway.acknowledges = false;
  await faultOf(bot, "lost");
  bot.discord.gateway.acknowledges = true;
  await until("health", () => bot.platform.health().ok);
  expect(bot.discord.gateway.resumes).toBeGreaterThan(0);
});

test("Discord is waited for at the start and through an outage", async () => {
  const bot = await offline();
  await bot.discord.close();
  await bot.platform.start(bot.inbox);
  await faultOf(bot, "cannot be reached");
  await bot.discord.open();
  await until("the connection", () => bot.platform.health().ok);
  await bot.discord.close();
  await faultOf(bot, "cannot be reached");
  await bot.discord.open();
  await until("a second session", () => bot.inbox.sessions === 2 && bot.platform.health().ok);
  expect(errorsIn(bot)).toEqual([]);
});

test("a gateway that refuses the handshake is tried again, at the start and later", async () => {
  const bot = await offline();
  const { gateway } = bot.discord;
  gateway.accepts = false;
  await bot.platform.start(bot.inbox);
  await faultOf(bot, "502");
  gateway.accepts = true;
  await until("the connection", () => bot.platform.health().ok);
  gateway.accepts = false;
  gateway.refusedHandshakes = 0;
  gateway.drop();
  await until("two refused handshakes", () => gateway.refusedHandshakes >= 2);
  expect(bot.platform.health().ok).toBe(false);
  gateway.accepts = true;
  await until("the connection again", () => bot.platform.health().ok);
  expect([gateway.connections, gateway.identifies]).toEqual([1, 1]);
});

test("a refused token is named once and never tried again", async () => {
  const bot = await offline({ token: "not.the.token" });
  await bot.platform.start(bot.inbox);
  await faultOf(bot, "Reset Token");
  await chancesToReconnect();
  expect([bot.discord.calls.length, bot.discord.gateway.identifies, errorsIn(bot).length]).toEqual([1, 0, 1]);
  expect(JSON.stringify(bot.log.lines)).not.toContain("not.the.token");
});

test("a token that is reset later ends the connection for good", async () => {
  const bot = await online();
  bot.discord.gateway.drop(4004);
  await faultOf(bot, "Reset Token");
  await chancesToReconnect();
  expect([bot.discord.gateway.identifies, bot.discord.connections, errorsIn(bot).length]).toEqual([1, 0, 1]);
});

test("a missing intent names the portal's switch and costs one login", async () => {
  const bot = await offline();
  bot.discord.application.flags = 0;
  await bot.platform.start(bot.inbox);
  await faultOf(bot, "turn on Message Content Intent");
  await chancesToReconnect();
  expect([bot.discord.gateway.identifies, errorsIn(bot).length, bot.platform.health().ok]).toEqual([1, 1, false]);
});

test("quick restarts log in at once, but not after half of the day's logins are spent", async () => {
  const discord = await standIn();
  for (let restart = 0; restart < 3; restart++) await (await connect(adapter(discord))).platform.stop();
  discord.gateway.logins.remaining = 400;
  const bot = adapter(discord);
  await bot.platform.start(bot.inbox);
  await faultOf(bot, "Only 400 of today's Discord logins");
  await chancesToReconnect();
  expect(discord.gateway.identifies).toBe(3);
});

test("the login budget also holds a running bot that keeps losing its session", async () => {
  const bot = await online();
  bot.discord.gateway.logins.remaining = 5;
  bot.discord.gateway.drop(4009);
  bot.discord.gateway.expireSessions();
  await faultOf(bot, "Only 5");
  expect(bot.discord.gateway.identifies).toBe(1);
});

test("stop ends the connection, also while it is being made or remade", async () => {
  const discord = await standIn();
  const [dropped, starting] = [await connect(adapter(discord)), adapter(discord)];
  discord.dropConnections();
  await faultOf(dropped, "lost");
  await dropped.platform.stop();
  await (await connect(adapter(discord))).platform.stop();
  let lookups = 0;
  discord.routeFault = async (method) =>
    void (method === "GET /gateway/bot" && ++lookups === 2 && (await starting.platform.stop()));
  await starting.platform.start(starting.inbox);
  await chancesToReconnect();
  expect([discord.connections, dropped.platform.health().ok, starting.platform.health().ok]).toEqual([0, false, false]);
});
