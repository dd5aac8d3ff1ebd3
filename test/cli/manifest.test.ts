import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { emptyFolder, threadling } from "./harness.ts";

const APP = "123456789012345678";
const manifest = (args, env) => threadling(["manifest", ...args], { cwd: emptyFolder(), env });

test("with no settings it prints the manifest, its link, and the invite for a given app", async () => {
  const [{ code, stdout }, bare] = await Promise.all([manifest(["--discord-app", APP]), manifest(["--json"])]);
  const link = new URL(stdout.match(/https:\/\/api\.slack\.com\S+/)[0]);
  expect(code).toBe(0);
  expect(JSON.parse(link.searchParams.get("manifest_json"))).toEqual(JSON.parse(bare.stdout));
  expect(stdout).toContain(bare.stdout);
  expect(stdout).toContain(`https://discord.com/oauth2/authorize?client_id=${APP}`);
});

test("the invite follows from the token in .env, which is not printed", async () => {
  const cwd = emptyFolder();
  writeFileSync(join(cwd, ".env"), `DISCORD_TOKEN=${Buffer.from(APP).toString("base64url")}.stamp.signature`);
  const { stdout } = await threadling(["manifest"], { cwd });
  expect(stdout).toContain(`client_id=${APP}`);
  expect(stdout).not.toContain("signature");
});

test.each([
  [[], {}, true],
  [[], { SLACK_SIGNING_SECRET: "secret" }, false],
  [[], { SLACK_SIGNING_SECRET: "secret", SLACK_APP_TOKEN: "xapp-1" }, true],
  [["--http"], {}, false],
])("with PUBLIC_URL, %j and %j, Socket Mode is %s", async (args, env, socket) => {
  const { stdout } = await manifest(["--json", ...args], { PUBLIC_URL: "https://bot.example.test", ...env });
  expect(JSON.parse(stdout).settings.socket_mode_enabled).toBe(socket);
});

test.each([
  [["--discord-app", "my bot"], "Application ID"],
  [["--http"], "PUBLIC_URL is missing"],
])("%j is refused", async (args, words) => {
  expect(await manifest(args)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(words) });
});
