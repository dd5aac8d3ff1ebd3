import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { checkSlack, slackCreateLink, slackManifest } from "../../../src/platforms/slack/setup.ts";
import { freePort } from "../../support/loopback.ts";
import { EVENT_NEEDS, NEEDS } from "../../support/slack/methods.ts";
import { settingsOf, standIn } from "./harness.ts";

const FOLDER = new URL("../../../src/platforms/slack/", import.meta.url);

describe("the manifest", () => {
  test("asks for exactly the scopes of the methods that the code calls and the events that it takes", () => {
    const source = readdirSync(FOLDER).map((file) => readFileSync(new URL(file, FOLDER), "utf8"));
    const calls = source.join("\n").matchAll(/\.(?:call|patiently|pages)\(\s*"([\w.]+)"/g);
    const methods = [...new Set(Array.from(calls, ([, method]) => method))];
    expect(methods.sort()).toEqual(Object.keys(NEEDS).sort());
    const { oauth_config, settings } = slackManifest({});
    const events = settings.event_subscriptions.bot_events.flatMap((event) => EVENT_NEEDS[event]);
    const needed = new Set(["commands", ...events, ...methods.flatMap((method) => NEEDS[method])]);
    expect(new Set(oauth_config.scopes.bot)).toEqual(needed);
  });

  test("uses Socket Mode unless there is a public URL", () => {
    expect(slackManifest({}).settings.socket_mode_enabled).toBe(true);
    expect(JSON.stringify(slackManifest({}))).not.toMatch(/url/);
    const url = "https://bot.example.test/base/slack/events";
    expect(slackManifest({ publicUrl: "https://bot.example.test/base/" })).toMatchObject({
      features: { slash_commands: [{ command: "/threadling", url }] },
      settings: {
        socket_mode_enabled: false,
        interactivity: { request_url: url },
        event_subscriptions: { request_url: url },
      },
    });
  });

  test("fits any name, and survives its link", () => {
    const manifest = slackManifest({ name: `R&D Helper #1 ${"x".repeat(50)}` });
    expect(manifest.display_information.name).toHaveLength(35);
    expect(manifest.features.bot_user.display_name).toMatch(/^r-d-helper-1-x+$/);
    expect(JSON.parse(new URL(slackCreateLink(manifest)).searchParams.get("manifest_json"))).toEqual(manifest);
  });

  test("is made without loading Bolt", () => {
    const script = `await import("${new URL("setup.ts", FOLDER)}");
      const { createRequire } = await import("node:module");
      console.log(Object.keys(createRequire(import.meta.url).cache).join("\\n"));`;
    const loaded = execFileSync(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script]).toString();
    expect(loaded).toMatch(/web-api/);
    expect(loaded).not.toMatch(/@slack.bolt/);
  });
});

describe("checkSlack", () => {
  const problems = async (settings) =>
    (await checkSlack(settings))
      .filter(({ status }) => status !== "ok")
      .map((c) => `${c.status} ${c.detail} ${c.remedy}`);

  test("warns of the limit on distributed apps", async () => {
    const slack = await standIn();
    for (let n = 0; n < 40; n++) slack.say({ channel: slack.channels[0] }, "hello", { offline: true });
    expect(await problems(settingsOf(slack))).toEqual([]);
    slack.distributed = true;
    expect(await problems(settingsOf(slack))).toEqual([expect.stringMatching(/^warning.*15 messages a minute/)]);
  });

  test("passes a good set-up without opening a socket, and checks only what is set", async () => {
    const slack = await standIn();
    const settings = settingsOf(slack);
    expect((await checkSlack(settings)).map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);
    expect(await checkSlack({ ...settings, botToken: "" })).toMatchObject([{ name: "Slack app token", status: "ok" }]);
    expect(await checkSlack({ ...settings, appToken: undefined })).toHaveLength(2);
    expect(slack.connections).toBe(0);
  });

  test("names swapped, wrong and mismatched tokens", async () => {
    const slack = await standIn();
    const good = settingsOf(slack);
    const expectFaults = async (change, ...patterns) =>
      expect(await problems({ ...good, ...change })).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
    await expectFaults({ botToken: good.appToken, appToken: good.botToken }, /^fault SLACK_BOT.*swapped/, /swapped/);
    await expectFaults({ botToken: "xoxp-1" }, /user token.*xoxb-/);
    await expectFaults({ botToken: "xoxb-old" }, /SLACK_BOT_TOKEN.*invalid_auth/);
    await expectFaults({ botToken: "xoxb-with\na line break" }, /^fault SLACK_BOT_TOKEN holds characters/);
    await expectFaults({ appToken: "xapp-old" }, /SLACK_APP_TOKEN.*invalid_auth/);
    await expectFaults({ appToken: undefined, signingSecret: good.appToken }, /^fault SLACK_SIGNING_SECRET/);
    await expectFaults(
      { apiUrl: `http://127.0.0.1:${await freePort()}/api/` },
      /cannot be reached/,
      /cannot be reached/,
    );
    slack.env.SLACK_APP_TOKEN = "xapp-1-A0ANOTHER-1-secret";
    await expectFaults({ appToken: slack.env.SLACK_APP_TOKEN }, /different apps/);
  });

  test("names missing scopes", async () => {
    const slack = await standIn();
    slack.scopes.delete("usergroups:read");
    expect(await problems(settingsOf(slack))).toEqual([expect.stringMatching(/^warning.*usergroups:read/)]);
    slack.scopes.delete("files:read");
    expect(await problems(settingsOf(slack))).toEqual([expect.stringMatching(/^fault.*files:read.*reinstall/)]);
  });
});

test("an app for guests is not declared as an agent", () => {
  expect([false, true].map((guests) => "agent_view" in slackManifest({ guests }).features)).toEqual([true, false]);
});
