// Runs the example agents as they are written, with the stand-ins' ids and a server that has their tools.
import { cpSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { write } from "../plugins/harness.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";

const SERVER = `
import { createInterface } from "node:readline";
const tools = process.argv.slice(2).map((name) => ({ name, inputSchema: { type: "object" } }));
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: "ran " + params?.name }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: method } }) }));
}`;
const TOOLS = {
  ops: ["get_logs", "restart", "run_sql", "delete_volume", "deploy"],
  crm: ["get_customer", "send_mail"],
};

async function start(team, example, channels) {
  const { admin, colleague, otherBot } = team.people;
  const ids = { ...channels, S0ONCALL00: colleague, U0ADMIN000: admin, U0ALERTBOT: otherBot, slack: team.chat.name };
  const read = (file) => readFileSync(`examples/${example}/${file}`, "utf8");
  const agent = JSON.parse(read("agent.json").replace(/\w+/g, (word) => (Object.hasOwn(ids, word) ? ids[word] : word)));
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
});
