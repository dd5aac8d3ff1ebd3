import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../../src/lib/limits.ts";
import { freePort } from "../../support/loopback.ts";
import { SIGNING_SECRET, signed } from "../../support/slack/index.ts";
import { until } from "../../support/until.ts";
import { connected, serve, settingsOf, setUp, standIn } from "./harness.ts";

const linesAt = (log, level) => log.lines.filter((line) => line.level === level);
const problem = (platform, pattern) => until(`${pattern}`, () => platform.health().detail?.match(pattern)?.input);

describe("Socket Mode", () => {
  test("comes back after drops and refreshes, with one socket and what was sent meanwhile", async () => {
    const { slack, inbox, platform, top } = await connected();
    const breaks = [slack.dropConnections, () => slack.delivery.announce("refresh_requested"), slack.dropConnections];
    for (const [index, interrupt] of breaks.entries()) {
      interrupt();
      slack.say(top, `${index}`);
      await until("a new connection", () => inbox.connections === index + 2 && inbox.messages.length === index + 1);
    }
    await until("one socket", () => slack.connections === 1);
    expect(platform.health()).toEqual({ ok: true });
  });

  test("is unhealthy during an outage, and healthy after it", async () => {
    const { slack, platform } = await connected();
    slack.unreachable = true;
    slack.dropConnections();
    expect(await problem(platform, /apps.connections.open/)).toMatch(/Check the network/);
    slack.unreachable = false;
    await until("health", () => platform.health().ok);
  });

  test("connects once Slack can be reached, and logs the fault once", async () => {
    const port = await freePort();
    const { platform, inbox, log } = await setUp({ settings: { apiUrl: `http://127.0.0.1:${port}/api/` } });
    await platform.start(inbox);
    await problem(platform, /cannot be reached/);
    await standIn(port);
    await until("health", () => platform.health().ok);
    expect([inbox.connections, linesAt(log, "error").length]).toEqual([1, 1]);
  });

  test("an app token revoked while running is named, and not tried again at once", async () => {
    const { slack, platform, log, calls, top } = await connected();
    slack.revoked.add(slack.env.SLACK_APP_TOKEN);
    slack.dropConnections();
    expect(await problem(platform, /SLACK_APP_TOKEN was refused/)).toMatch(/connections:write/);
    for (let n = 0; n < 20; n++) await platform.post(top, { text: "Sending still works" }, `m${n}`);
    expect(calls("apps.connections.open")).toHaveLength(2);
    expect(JSON.stringify(log.lines)).not.toContain("stand-in-secret");
  });

  test("a bot token revoked while running shows in health", async () => {
    const { slack, platform, top } = await connected();
    slack.revoked.add(slack.env.SLACK_BOT_TOKEN);
    await expect(platform.post(top, { text: "Hi" }, "m1")).rejects.toMatchObject({ code: "unavailable" });
    expect(platform.health()).toEqual({
      ok: false,
      detail: expect.stringMatching(/SLACK_BOT_TOKEN.*token_revoked.*xoxb/),
    });
  });

  test("swapped tokens are named, and no socket opens", async () => {
    const slack = await standIn();
    const { botToken, appToken } = settingsOf(slack);
    const { platform, inbox, top } = await setUp({ slack, settings: { botToken: appToken, appToken: botToken } });
    await platform.start(inbox);
    await expect(platform.post(top, { text: "Hi" }, "m1")).rejects.toThrow(/swapped/);
    await problem(platform, /swapped/);
    expect(slack.calls).toEqual([]);
  });

  test.each([
    ["link_disabled", /Socket Mode is off/],
    ["too_many_websockets", /ten connections/],
  ])("%s is explained", async (reason, pattern) => {
    const { slack, log } = await connected();
    slack.delivery.announce(reason);
    expect((await until("the cause", () => linesAt(log, "error")[0])).problem).toMatch(pattern);
  });

  test("a second copy is warned about, unless replicas are meant, and events are shared", async () => {
    const first = await connected();
    const { slack, top } = first;
    const [second, replica] = [await connected({ slack }), await connected({ slack, replicas: true })];
    expect([first, second, replica].map(({ log }) => linesAt(log, "warn").length)).toEqual([0, 1, 0]);
    for (let n = 0; n < 6; n++) slack.say(top, `${n}`);
    await first.acknowledged();
    expect([first, second, replica].every(({ inbox }) => inbox.messages.length >= 1)).toBe(true);
  });

  test("stop closes the socket, also while connecting, and sending still works", async () => {
    const { slack, platform, inbox, top, calls } = await connected();
    await platform.stop();
    await until("the socket to close", () => slack.connections === 0);
    slack.roundTripMs = 200;
    await platform.start(inbox);
    await until("a second attempt", () => calls("apps.connections.open").length === 2);
    await platform.stop();
    await platform.post(top, { text: "Finished" }, "m1");
    await until("no socket", () => slack.connections === 0);
    expect(platform.health().ok).toBe(false);
  });
});

describe("HTTP", () => {
  async function served() {
    const stage = await setUp({ settings: { appToken: undefined, signingSecret: SIGNING_SECRET } });
    const url = await serve(stage.platform);
    const send = (body, headers = signed(body)) => fetch(url, { method: "POST", body, headers });
    const message = { type: "message", channel: stage.channel, ts: "1.000001", user: stage.slack.people.member };
    return { ...stage, url, send, event: JSON.stringify({ type: "event_callback", event: message }) };
  }

  test("answers Slack's challenge, and acknowledges only what it has taken, also while it drains", async () => {
    const { send, event, inbox, platform, slack, start } = await served();
    expect(await (await send('{"type":"url_verification","challenge":"abc"}')).json()).toEqual({ challenge: "abc" });
    expect((await send(event)).status).toBe(503);
    await start();
    expect((await send(event)).status).toBe(200);
    expect([inbox.messages.length, inbox.connections, slack.connections]).toEqual([1, 1, 0]);
    inbox.receive = () => Promise.reject(new Error("disk full"));
    expect((await send(event)).status).toBe(503);
    await platform.stop();
    expect([(await send("{}")).status, platform.health().ok]).toEqual([200, false]);
  });

  test("refuses what is unsigned, wrongly signed, stale or malformed", async () => {
    const { send, event, inbox, log, start } = await served();
    await start();
    const stale = signed(event, SIGNING_SECRET, Math.floor(Date.now() / 1000) - 600);
    for (const headers of [{}, signed(event, "wrong"), stale]) expect((await send(event, headers)).status).toBe(401);
    expect((await send("{")).status).toBe(400);
    expect([inbox.arrivals.length, linesAt(log, "warn").length]).toEqual([0, 1]);
  });

  test("judges a signature's age by Slack's clock", async () => {
    const { slack, send, event, start } = await served();
    slack.workspace.aheadMs = -3_600_000;
    await start();
    const headers = signed(event, SIGNING_SECRET, Math.floor(Date.now() / 1000) - 3600);
    expect((await send(event, headers)).status).toBe(200);
  });

  test("answers the unsigned check of the certificate, and nothing else that is unsigned", async () => {
    const { send } = await served();
    const form = { "content-type": "application/x-www-form-urlencoded" };
    expect([(await send("ssl_check=1", form)).status, (await send("text=help", form)).status]).toEqual([200, 401]);
  });

  test("unfinished bodies from strangers give way to a real event, and an unsigned one is not waited for", async () => {
    const { url, send, event, start } = await served();
    await start();
    const statuses = [];
    const begin = (headers, bytes) => {
      const sending = request(url, { method: "POST", headers }, ({ statusCode }) => statuses.push(statusCode));
      sending.on("error", () => {}).write(Buffer.alloc(bytes));
    };
    begin({}, 1);
    await until("the refusal", () => statuses.includes(401));
    const bytes = LIMITS.httpBodyBytes - 1;
    for (let sent = 0; sent < LIMITS.unverifiedBodyBytes + bytes; sent += bytes) begin(signed("", "wrong"), bytes);
    await until("a stranger to give way", () => statuses.includes(503));
    expect((await send(event)).status).toBe(200);
  });

  test.each([
    ["announced", { "content-length": LIMITS.httpBodyBytes + 1 }, 1],
    ["streamed", signed(""), LIMITS.httpBodyBytes + 1],
  ])("refuses a body past the limit before it ends: %s", async (_, headers, bytes) => {
    const { url } = await served();
    const sending = request(url, { method: "POST", headers }).on("error", () => {});
    sending.write(Buffer.alloc(bytes));
    const [response] = await once(sending, "response");
    sending.destroy();
    expect(response.statusCode).toBe(413);
  });
});
