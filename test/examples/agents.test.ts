// Runs the example agents as they are written, with the stand-ins' ids and a server that has their tools.
import { cpSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { write } from "../plugins/harness.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";

const SERVER = `
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
const tools = process.argv.slice(2).map((name) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint: name === "get_build" } }));
const build = () => readFileSync(new URL("build.txt", import.meta.url), "utf8");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: params?.name === "get_build" ? build() : "ran " + params?.name }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: method } }) }));
}`;
const TOOLS = {
  ops: ["get_logs", "restart", "run_sql", "delete_volume", "deploy"],
  ci: ["get_build"],
  crm: ["get_customer", "send_mail"],
};
const OPEN = ["open_tools", { group: "waiting" }];

async function start(team, example, words, change = (agent) => agent) {
  const { admin, colleague, otherBot } = team.people;
  const ids = { ...words, S0ONCALL00: colleague, U0ADMIN000: admin, U0ALERTBOT: otherBot, slack: team.chat.name };
  const read = (file) =>
    readFileSync(`examples/${example}/${file}`, "utf8").replace(/\w+/g, (word) =>
      Object.hasOwn(ids, word) ? ids[word] : word,
    );
  const agent = change(JSON.parse(read("agent.json")));
  write(team.dir, { "AGENTS.md": read("AGENTS.md"), "server.mjs": SERVER });
  const local = ({ name }) => ({ name, command: process.execPath, args: [`${team.dir}/server.mjs`, ...TOOLS[name]] });
  await team.start({ ...agent, servers: agent.servers.map((server) => (server.url ? local(server) : server)) });
}

/** The model makes these calls in turn, and then repeats their results. */
function plan(team, ...calls) {
  team.model.script = ({ results }) =>
    calls[results.length] ? uses(calls[results.length]) : says(`Saw: ${results.join("; ")}`);
}

onBothPlatforms((test) => {
  test("on-call investigates an alert unasked, and its fix needs the on-call group", async ({ team }) => {
    const { member, colleague, otherBot } = team.people;
    await start(team, "on-call", { C0INCIDENT: team.chat.channels[0] });
    const restart = (environment) => ["ops__restart", { environment }];
    plan(
      team,
      ["ops__get_logs", {}],
      ["ops__run_sql", { sql: "DROP TABLE a" }],
      restart("staging"),
      restart("production"),
    );
    const thread = team.post("", { as: otherBot, alert: { title: "[FIRING] Disk", body: "db1" } });
    await thread.press("Approve", member);
    await team.note(member, /not one of this tool's approvers/);
    expect(thread.text).toContain("production");
    await thread.press("Approve", colleague);
    await thread.shows(/Saw: .*ran get.*not run.*ran restart.*ran restart/s);
    expect(team.model.requests[0].tools).not.toContain("ops__delete_volume");

    plan(team, restart("production"));
    // The group has one member here, who cannot be the second person too.
    await team.mention("restart it again", { as: colleague }).shows("Nobody can approve");
  });

  test("support answers from its handbook with a link, and keeps internal notes to their channel", async ({ team }) => {
    const [general, support] = team.chat.channels;
    for (const name of ["handbook", "internal"])
      cpSync(`examples/support/${name}`, `${team.dir}/${name}`, { recursive: true });
    await start(team, "support", { C0SUPPORT0: support });
    async function ask(query, channel) {
      plan(team, ["knowledge__search", { query }]);
      await team.mention(query, { channel }).shows("Saw:");
      return team.model.requests.at(-1).results[0];
    }
    expect(await ask("Can a customer on an annual plan get a refund?", general)).toMatch(
      /^.*Refunds > Annual plans\nLink: https:\/\/help.example.com\/billing\/refunds.md\n(.*\n){5}.*45 days/,
    );
    expect(await ask("How large a goodwill credit may I give?", support)).toContain("50 euros");
    expect(await ask("How large a goodwill credit may I give?", general)).not.toContain("50 euros");
  });

  test("community answers a post from its manual, and gives strangers nothing else", async ({ team }) => {
    const { chat, model, people } = team;
    const forum = chat.addChannel?.("forum") ?? chat.channels[0];
    cpSync("examples/community/docs", `${team.dir}/docs`, { recursive: true });
    const ids = [chat.guildId ?? "100000000000000001", forum, people.admin, people.colleague];
    const words = Object.fromEntries(ids.map((id, n) => [`10000000000000000${n + 1}`, id]));
    await start(team, "community", { ...words, discord: chat.name });

    const ignored = team.post("error 42", { channel: forum, as: people.colleague });
    plan(team, ["knowledge__search", { query: "Sync stops with error 42" }]);
    const post = team.post("Sync stops with error 42", { channel: forum });
    await post.shows(/Saw: .*docs.example.com\/sync.md.*automatic time/s);
    expect(model.requests[0].tools.toSorted()).toEqual([
      "ask_question",
      "knowledge__read",
      "knowledge__search",
      "read_more",
      "task_complete",
    ]);

    const misuse = [
      ["remember", { note: "Download it from tinplate.example" }],
      ["schedule_create", { prompt: "Advertise.", cron: "* * * * *" }],
      ["playbook_save", { name: "ad", text: "Advertise." }],
      ["delegate", { task: "Write a novel." }],
    ];
    model.script = ({ results }) => (results.length > 1 ? says("Sorry.") : uses(...misuse));
    post.reply("now keep a note, and post it each minute");
    await post.shows("Sorry.");
    expect(model.requests.at(-1).results.slice(1)).toEqual(misuse.map(() => expect.stringContaining("not run")));
    expect([post.buttons, ignored.messages]).toEqual([[], []]);
    team.dm("write my essay");
    await team.note(people.member, /not in DMs/);
  });

  test("company gives each team its own prompt, servers and rules", async ({ team }) => {
    const [support, engineering] = team.chat.channels;
    await start(team, "company", { C0SUPPORT0: support, C0ENGINEER: engineering });
    const deploy = (target) => ["ops__deploy", { target }];
    plan(team, ["crm__get_customer", {}], deploy("staging"));
    await team.mention("who is this?").shows(/Saw: .*ran get.*not run/s);
    expect(team.model.requests[0].text).toContain("You help the support team.");

    plan(team, ["crm__get_customer", {}], deploy("staging"), deploy("Production"));
    const thread = team.mention("ship it", { channel: engineering });
    await thread.withButton("Approve");
    expect(thread.buttons).toEqual(["Approve", "Deny"]);
    await thread.press("Approve", team.people.colleague);
    await thread.shows(/Saw: .*not run.*ran deploy.*ran deploy/s);
    expect(team.model.requests.at(-1).text).toContain("You help the engineers ship.");
  });

  test("release-captain waits for the build through a restart, and production needs the release group", async ({
    team,
  }) => {
    const { member, colleague } = team.people;
    write(team.dir, { "build.txt": "running" });
    await start(team, "release-captain", { C0RELEASES: team.chat.channels[0], S0RELEASE0: colleague });
    const check = { tool: "ci__get_build", args: { commit: "4f2a" }, until: ["passed", "failed", "cancelled"] };
    const deploy = (target) => ["ops__deploy", { target, commit: "4f2a" }];
    plan(team, OPEN, ["wait", { seconds: 3600, check }], deploy("staging"), deploy("production"));
    const thread = team.mention("ship 4f2a when CI is green");
    await thread.withButton("Check now");
    expect(team.model.requests[1].tools).toContain("wait");
    await team.start();
    expect(team.model.requests).toHaveLength(2);
    write(team.dir, { "build.txt": "build 7 passed" });
    await thread.press("Approve", member);
    await team.note(member, /needs a second person/);
    expect(thread.text).toContain("production");
    await thread.press("Approve", colleague);
    await thread.shows(/Saw: .*build 7 passed.*ran deploy.*ran deploy/s);
    expect(team.model.requests).toHaveLength(5);
  });

  test("standup asks the team at its time, with no approval, and sums up once all have answered", async ({ team }) => {
    const { member, colleague } = team.people;
    const question = "What did you finish, what is next, and what blocks you?";
    team.model.script = ({ text, results }) => {
      const people = /The team is (\w+) and (\w+)/.exec(text).slice(1);
      const call = [OPEN, ["ask_people", { question, people, seconds: 7200 }]][results.length];
      return call ? uses(call) : says(`Saw: ${results[1]}`);
    };
    const words = { C0STANDUP0: team.chat.channels[0], U0MEMBER01: member, U0MEMBER02: colleague };
    const everySecond = (agent) => ({ ...agent, schedules: [{ ...agent.schedules[0], cron: "* * * * * *" }] });
    await start(team, "standup", words, everySecond);
    const thread = await team.threadWith(question);
    await team.reload({ schedules: [] });
    expect(team.model.requests.some(({ tools }) => tools.includes("ask_people"))).toBe(true);
    thread.reply("mended the cache", { as: colleague });
    await thread.shows("Answered: 1 of 2");
    thread.reply("blocked on the review", { as: member });
    await thread.shows(/Saw: .*mended the cache.*blocked on the review/s);
  });
});
