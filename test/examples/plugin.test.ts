import { beforeAll, expect } from "vitest";
import { threadling } from "../cli/harness.ts";
import { says, uses } from "../support/model.ts";
import { atRest, onBothPlatforms } from "../support/team-test.ts";
import { EXAMPLES } from "./manual.ts";
import { createProject, WITH_TSX } from "./project.ts";

const TOKEN = "the-rota-token";
let project;

beforeAll(() => {
  project = createProject(EXAMPLES);
  return project.remove;
});

onBothPlatforms((test, platform) => {
  function serve(team) {
    const channel = `${platform}:${team.chat.channels[0]}`;
    Object.assign(team.env, { NODE_OPTIONS: WITH_TSX, ROTA_TOKEN: TOKEN, ROTA_CHANNEL: channel });
    team.model.script = ({ results }) => (results.length ? says(`Paged. ${results[0]}`) : uses(["on_call"]));
    return team.spawn({ servers: [] }, { entry: project.path("examples/plugin/bot.ts") });
  }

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
