import { expect, onTestFinished } from "vitest";
import { searchTools } from "../../src/agent/find-tools.ts";
import { json, listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";
import { CATALOGUE, REQUESTS } from "./tool-catalogue.ts";

const test = teamTest("slack");
const inputSchema = { type: "object", properties: { id: { type: "string" } } };

/** Serves each server of the catalogue at its own path. */
async function serveCatalogue() {
  const { origin, close } = await listen(({ method: verb, url }, response, body) => {
    const { id, method, params } = verb === "POST" ? JSON.parse(body) : {};
    if (id === undefined) return response.writeHead(verb === "POST" ? 202 : 405).end();
    const result = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: url, version: "1" },
      },
      "tools/list": {
        tools: CATALOGUE.filter(({ server }) => url === `/${server}`).map((tool) => ({ ...tool, inputSchema })),
      },
      "tools/call": { content: [{ type: "text", text: `ran ${params?.name}` }] },
    }[method];
    json(response, 200, { jsonrpc: "2.0", id, result });
  });
  onTestFinished(close);
  return [...new Set(CATALOGUE.map(({ server }) => server))].map((name) => ({
    name,
    type: "http",
    url: `${origin}/${name}`,
  }));
}

test("with 300 tools the first request is small, and a tool that is found keeps its rules", async ({ team }) => {
  const replies = [
    uses(["find_tools", { query: "refund a payment or retry a charge" }]),
    uses(["billing__refund_payment", {}]),
    says("Refunded."),
  ];
  team.model.script = () => replies.shift();
  await team.start({ servers: await serveCatalogue(), tools: [{ match: "billing/retry_charge", policy: "deny" }] });
  const thread = team.mention("refund it");
  await thread.press("Approve");
  await thread.shows("Refunded.");
  const [first, second, third] = team.model.requests;
  expect([CATALOGUE.length, first.bytes < 8000]).toEqual([300, true]);
  expect(first.tools).toEqual(expect.arrayContaining(["find_tools", "billing__refund_payment", "remember"]));
  expect(second.tools).toContain("billing__refund_payment");
  expect(JSON.stringify(second.body)).not.toContain("billing__retry_charge");
  expect(third.results[1]).toBe("ran refund_payment");
});

test("the search puts the right tool in its top five for most requests", async () => {
  const tools = CATALOGUE.map((tool) => ({
    ...tool,
    id: `${tool.server}/${tool.name}`,
    name: `${tool.server}__${tool.name}`,
    parameters: inputSchema,
  }));
  const missed = [];
  for (const [request, id] of Object.entries(REQUESTS)) {
    if (!(await searchTools(tools, request)).some((tool) => tool.id === id)) missed.push(request);
  }
  const total = Object.keys(REQUESTS).length;
  console.log(`${total - missed.length} of ${total} in the top five. Missed: ${missed.join("; ")}`);
  expect(missed.length).toBeLessThanOrEqual(total * 0.2);
});

test("in a small window, the senders' ids stand in the system prompt and not beside their requests", async ({
  team,
}) => {
  team.model.script = () => says("Hello.");
  await team.start({ contextTokens: 8192 });
  const thread = team.mention("hello");
  await thread.shows("Hello.");
  team.model.script = () => says("You too.");
  thread.reply("good day", { as: team.people.colleague, mention: true });
  await thread.shows("You too.");
  const [system, first, , second] = team.model.requests.at(-1).body.messages.map(({ content }) => content);
  expect(system).toMatch(/The first request is from "member", \w+ \d{4}-/);
  for (const name of ["member", "colleague"]) expect(system).toContain(`"${name}" is <@${team.people[name]}>.`);
  expect(first).toBe("hello\n\n<about>Sent by @member</about>");
  expect(second).toMatch(/^good day\n\n<about>Sent by @colleague, [^<]+<\/about>$/);
});
