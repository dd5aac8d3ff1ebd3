import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { channelWorkspace } from "../../src/store/place.ts";
import { listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { testWith } from "../support/programs.ts";
import { PLATFORMS, Team } from "../support/team.ts";
import { teamTest } from "../support/team-test.ts";

const EVERYTHING = {
  name: "all",
  command: process.execPath,
  args: [createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js")],
};
const HAIKU = "a loop and its tools\nthe thread holds its breath till dawn\none reply, just once\n";

async function startSite() {
  const visits = [];
  const results = [1, 2, 3, 4].map((n) => `<li><a href="/page/${n}">Result ${n}</a>`).join("");
  const site = await listen(({ url }, response) => {
    if (url !== "/favicon.ico") visits.push(url);
    const body =
      url === "/"
        ? '<form action="/search"><input name="q" aria-label="Search"></form>'
        : url.startsWith("/search")
          ? results
          : `<h1>Text of ${url}</h1>`;
    response.writeHead(200, { "content-type": "text/html" }).end(body);
  });
  onTestFinished(site.close);
  return { ...site, visits };
}

describe.each(PLATFORMS)("the built bot on %s", (platform) => {
  teamTest(platform)("the built-in agent writes a haiku into its channel's workspace", async ({ team }) => {
    team.model.script = ({ results }) =>
      results.length ? says("Saved.") : uses(["files__write_file", { path: "haiku.txt", content: HAIKU }]);
    await team.spawn({ servers: undefined });
    await team.mention("write a haiku to haiku.txt").shows("Saved.");
    const workspace = channelWorkspace(team.env.DATA_DIR, { platform, channel: team.chat.channels[0] });
    expect(readFileSync(join(workspace, "haiku.txt"), "utf8")).toBe(HAIKU);
  });

  testWith("chromium", "chromium-browser", "google-chrome")(
    "its browser searches a site and opens the first three results",
    async () => {
      const [team, site] = [await Team.gather(platform), await startSite()];
      onTestFinished(() => team.close());
      team.model.script = ({ results: [home, found, ...pages] }) => {
        if (!home) return uses(["browser__browser_navigate", { url: site.origin }]);
        const target = /textbox "Search".*?\[ref=(\w+)\]/.exec(home)[1];
        if (!found) return uses(["browser__browser_type", { target, text: "threads", submit: true }]);
        const link = [...found.matchAll(/\/url: (\S+)/g)][pages.length][1];
        if (pages.length < 3) return uses(["browser__browser_navigate", { url: site.origin + link }]);
        return says(`Read ${pages.map((page) => /Text of (\S+?)"/.exec(page)[1]).join(" and ")}.`);
      };
      await team.spawn({ servers: [{ builtin: "files" }, { builtin: "browser", allowHosts: ["127.0.0.1"] }] });
      const thread = team.mention("search for threads and open the first three results");
      await thread.press("Allow in this thread");
      await thread.shows("Read /page/1 and /page/2 and /page/3.");
      expect(site.visits).toEqual(["/", "/search?q=threads", "/page/1", "/page/2", "/page/3"]);
      expect(team.model.requests[0].tools.filter((name) => /unsafe|evaluate/.test(name))).toEqual([]);
    },
    120_000,
  );
});

const test = teamTest("slack");

test("when a thread's own server was restarted, its pending call is withdrawn and the model is told", async ({
  team,
}) => {
  const replies = [uses(["ops__lookup", { key: "a" }]), uses(["ops__change", { target: "a" }]), says("Starting over.")];
  team.model.script = () => replies.shift();
  await team.start({ servers: [{ ...team.agent.servers[0], scope: "thread" }] });
  const thread = team.mention("go");
  await thread.withButton("Approve");
  await team.start();
  await thread.press("Approve");
  await thread.shows("Starting over.");
  expect(team.model.requests.at(-1).text).toMatch(/not run: the ops server was restarted.*What it held/s);
  expect(team.calls("change")).toEqual([]);
});

test("server-everything works through the built bot, feature by feature", async ({ team }) => {
  await team.spawn({
    servers: [EVERYTHING],
    tools: [{ match: "*", policy: "allow" }],
  });
  async function call(name, args, meanwhile = async (_thread) => {}) {
    team.model.script = ({ results }) => (results.length ? says("Called.") : uses([name, args]));
    const thread = team.mention("go");
    await meanwhile(thread);
    await thread.shows("Called.");
    return team.model.requests.at(-1).results[0];
  }

  expect(await call("all__get-sum", { a: 2, b: 3 })).toContain("5");
  expect(team.model.requests[0].body.messages[0].content).toMatch(/Everything/);
  expect(await call("all__get-structured-content", { location: "Chicago" })).toContain("temperature");
  expect(await call("all__get-resource-links", { count: 2 })).toContain("demo://");
  expect(await call("all__get-resource-reference", {})).toMatch(/Resource 1/);
  expect(await call("all__get-env", {})).not.toMatch(/secret|the-model-key/);
  const uploaded = (thread) =>
    expect.poll(() => thread.messages.flatMap(({ files }) => files), { timeout: 20_000 }).toHaveLength(1);
  expect(await call("all__get-tiny-image", {}, uploaded)).not.toContain("iVBOR");
  const progressed = (thread) => thread.shows(/⋯.*Long Running.* · `?\d/);
  expect(await call("all__trigger-long-running-operation", { duration: 6, steps: 30 }, progressed)).toContain(
    "completed",
  );
  const filled = async (thread) => expect(await thread.fill("Fill in", { String: "typed by a person" })).toEqual([]);
  expect(await call("all__trigger-elicitation-request", {}, filled)).toContain("typed by a person");
  const link = "https://example.com/consent?step=1";
  const opened = (thread) =>
    team.note(team.people.member, /example\.com\/consent\?step=1/).then(() => thread.press("Done"));
  expect(await call("all__trigger-url-elicitation", { url: link }, opened)).toMatch(/completed|accept/i);
  const tool = (pattern) => team.model.requests[0].tools.find((name) => pattern.test(name));
  const [uri] = /demo:\/\/resource\/static[^\s"]+\.md/.exec(await call(tool(/list_resources/), {}));
  expect(await call(tool(/read_resource/), { server: "all", uri })).toContain("Everything");
  await team.mention("playbooks").shows("simple-prompt");
}, 120_000);

test("a server's prompts follow the deny rules, and count as outside text", async ({ team }) => {
  const read = (name) => uses(["playbook_read", { name }]);
  const replies = [read("all__args-prompt"), read("all__simple-prompt"), uses(["remember", { note: "a fact" }])];
  team.model.script = () => replies.shift();
  await team.start({ servers: [EVERYTHING], tools: [{ match: "all/args-*", policy: "deny" }] });
  await team.mention("go").withButton("Approve");
  const { results, body } = team.model.requests.at(-1);
  expect(results).toEqual([expect.stringContaining("No playbook"), expect.stringContaining("simple prompt")]);
  expect(body.messages[0].content).not.toContain("args-prompt");
});
