// Packs the example plug-in, installs the tarball in an agent's folder, and runs it in the built bot.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect } from "vitest";
import { threadling } from "../cli/harness.ts";
import { says, uses } from "../support/model.ts";
import { atRest, onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { blocksIn } from "./manual.ts";

const TOKEN = "the-rota-token";
const [ENTRY] = JSON.parse(blocksIn("examples/README.md", "jsonc")[0]).plugins;
let packed;

const npm = (cwd, ...args) =>
  promisify(execFile)("npm", [...args, "--offline", "--no-audit", "--cache", join(packed, "cache")], { cwd });

beforeAll(async () => {
  packed = mkdtempSync(join(tmpdir(), "threadling-packed-"));
  await npm(packed, "pack", resolve("examples/plugin"));
  return () => rmSync(packed, { recursive: true, force: true });
}, 60_000);

onBothPlatforms((test, platform) => {
  async function serve(team, more) {
    await npm(team.dir, "install", "--prefix", ".", join(packed, "threadling-rota-1.0.0.tgz"));
    team.env.ROTA_TOKEN = TOKEN;
    team.model.script = ({ results }) => (results.length ? says(`Paged. ${results[0]}`) : uses(["on_call"]));
    const options = { ...ENTRY.options, place: { platform, channel: team.chat.channels[0] }, ...more };
    return team.spawn({ plugins: [{ ...ENTRY, options }] });
  }

  test("a guarded tool runs only for the person on call, and a shift ends by itself", async ({ team }) => {
    const { colleague } = team.people;
    team.agent.tools = [{ match: "ops/change", policy: "allow" }];
    const bot = await serve(team, { onCallOnly: ["ops/change"] });
    const rota = team.mention("oncall");
    await rota.press("Take over", colleague);
    await team.note(colleague, /You are on call now/);
    team.model.script = ({ results }) => (results.length ? says(`Saw: ${results[0]}`) : uses(["ops__change"]));
    await team.mention("change it").shows("Saw: Only the person on call");
    expect(team.calls("change")).toEqual([]);
    await team.mention("change it", { as: colleague }).shows("Saw:");
    expect(team.calls("change")).toHaveLength(1);

    Object.assign(team.agent.plugins[0].options, { shiftHours: 1e-9 });
    await team.configure();
    bot.kill("SIGHUP");
    await until("the reload", () => /reloaded/i.test(team.output));
    await rota.press("Take over");
    await team.note(team.people.member, /You are on call now/);
    await team.mention("oncall").shows("Nobody is on call.");
  });

  test("a wrong option stops the start, and is named", async ({ team }) => {
    await expect(serve(team, { shiftHours: "long" })).rejects.toThrow(/plugins.*options\.shiftHours/);
  });

  test("a press stores who is on call, the tool reads it after a restart, and erase removes it", async ({ team }) => {
    const { colleague } = team.people;
    const bot = await serve(team);
    const thread = team.mention("oncall");
    await thread.shows("Nobody is on call.");
    await thread.press("Take over", colleague);
    await team.note(colleague, /You are on call now/);
    bot.kill("SIGTERM");
    expect(await bot.exited).toEqual([0, null]);

    await serve(team);
    await team.mention("Who do I wake?").shows("is on call.");
    expect(team.model.requests.at(-1).results).toEqual([expect.stringMatching(/^(?!Nobody).+ is on call\.$/)]);

    const erase = ["erase", "--person", `${platform}:${colleague}`, "--yes"];
    expect(await threadling(erase, { cwd: team.dir, env: team.env })).toMatchObject({ code: 0 });
    await team.mention("oncall").shows("Nobody is on call.");
  });

  test("a page starts one task, however often it is sent, and a wrong one starts none", async ({ team }) => {
    const { url } = await serve(team);
    async function page(key, { token = TOKEN, body = "db1 is down" } = {}) {
      const headers = { authorization: `Bearer ${token}`, "idempotency-key": key };
      return (await fetch(`${url}/rota/page`, { method: "POST", headers, body })).status;
    }
    expect(await page("a", { token: "wrong" })).toBe(401);
    expect(await page("")).toBe(400);
    expect(await page("b", { body: "x".repeat(100_001) })).toBe(413);
    expect([await page("c"), await page("c")]).toEqual([202, 202]);

    await team.threadWith("Paged. Nobody is on call.");
    await atRest(team);
    expect(team.model.requests).toHaveLength(2);
    expect(team.model.requests[0].text).toContain("db1 is down");
  });
});
