// An OpenAPI server in the bot, the commands and the library.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Agent } from "../../src/index.ts";
import { threadling as onStore } from "../cli/data/harness.ts";
import { threadling, withoutChat } from "../cli/harness.ts";
import { privateAuthority, startProxy } from "../support/company-network.ts";
import { json } from "../support/loopback.ts";
import { says, startModel, uses } from "../support/model.ts";
import { atRest, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { bodyOf, CRM, documentOf, fileWith, KEY, serveApi } from "./openapi-rig.ts";

const READ = ["crm__getCustomer", { id: "7" }];
const WRITE = ["crm__addNote", { id: "7", body: { text: "called" } }];
const calling =
  (...calls) =>
  ({ results }) =>
    results.length < calls.length ? uses(calls[results.length]) : says(`Saw ${results.join(" ")}`);

/** The agent's settings, with the document in its folder and the key in its environment. */
function agentFor(team, url, document = CRM) {
  writeFileSync(join(team.dir, "crm.json"), JSON.stringify(document));
  team.env.CRM_TOKEN = KEY;
  return { servers: [{ name: "crm", openapi: "./crm.json", url, headers: { authorization: "Bearer ${CRM_TOKEN}" } }] };
}

onBothPlatforms((test) => {
  test("a read runs, a write asks, both have plain titles, and the key stays hidden", async ({ team }) => {
    const api = await serveApi();
    api.answer = (response, { headers }) => json(response, 200, { name: "Northwind", echo: headers.authorization });
    team.model.script = calling(READ, WRITE);
    await team.start(agentFor(team, api.origin));
    const thread = team.mention("note it");
    await thread.shows("Look up a customer");
    await thread.shows("Add note");
    expect(api.seen.map(({ line }) => line)).toEqual(["GET /customers/7"]);
    await thread.press("Approve");
    await thread.shows(/Saw .*Northwind/);
    expect(api.seen.slice(1)).toMatchObject([
      { body: '{"text":"called"}', headers: { authorization: `Bearer ${KEY}` } },
    ]);
    expect(JSON.stringify(team.model.requests)).not.toContain(KEY);
  });
});

const slackTest = teamTest("slack");

slackTest("a script can parse one page of a list, and the model learns of the next", async ({ team }) => {
  const api = await serveApi();
  api.answer = (response) => json(response, 200, [1, 2], { link: `</c?page=2&key=${KEY}>; rel="next"` });
  const code = 'JSON.parse(await tools.crm__getCustomer({ id: "7" })).length + 40';
  team.model.script = calling(["code__run", { code }]);
  await team.start({ servers: [...agentFor(team, api.origin).servers, { builtin: "code" }] });
  await team.mention("count them").shows("Saw");
  expect(team.model.requests.at(-1).results[0]).toMatch(/42.*more pages.*page=2&key=\[secret\]/s);
});

slackTest("after a private read, a write asks though a rule allows it", async ({ team }) => {
  const api = await serveApi();
  const tools = [
    { match: "crm/getCustomer", policy: "allow", private: true },
    { match: "crm/*", policy: "allow" },
  ];
  team.model.script = calling(WRITE, READ, WRITE);
  await team.start({ ...agentFor(team, api.origin), tools });
  const thread = team.mention("note it");
  await thread.press("Deny");
  await thread.shows("Saw");
  expect(api.seen.map(({ line }) => line)).toEqual(["POST /customers/7", "GET /customers/7"]);
});

slackTest("the document and the calls go through the company's proxy and authority", async ({ team }) => {
  const [api, proxy] = [await serveApi(), await startProxy()];
  api.answer = (response, { url }) => json(response, 200, url === "/spec" ? CRM : { name: "Northwind" });
  const url = await privateAuthority(team.dir)(api.origin, "crm.company.test");
  writeFileSync(join(team.dir, ".env"), `NODE_EXTRA_CA_CERTS=ca.pem\nHTTPS_PROXY=${proxy.url}`);
  team.model.script = calling(READ);
  await team.spawn({ servers: [{ name: "crm", openapi: `${url}spec`, url }] });
  await team.mention("who?").shows(/Saw .*Northwind/);
  expect(proxy.seen).toContain(`${new URL(url).host} tunnel`);
});

slackTest("doctor names an operation that is left out, and rules and chat have the others", async ({ team }) => {
  const api = await serveApi();
  const far = { post: { operationId: "importAll", requestBody: bodyOf({ $ref: "./other.yaml" }) } };
  const options = await withoutChat(team, agentFor(team, api.origin, documentOf({ ...CRM.paths, "/import": far })));
  team.model.script = calling(READ);
  expect((await threadling(["doctor"], options)).stdout).toMatch(/importAll\s+refers\s+to\s+another/);
  expect((await threadling(["rules", "crm__addNote"], options)).stdout).toMatch(/crm\/addNote.*ask/s);
  expect((await threadling(["chat"], { ...options, input: "who?\n" })).stdout).toContain("Northwind");
});

slackTest("a rehearsal offers the operations, and sends nothing to the API", async ({ team }) => {
  const api = await serveApi();
  team.model.script = calling(READ);
  await team.start(agentFor(team, api.origin));
  await team.mention("who?").shows("Saw");
  await atRest(team);
  const { code } = await onStore(team, "rehearse");
  expect([code, team.model.requests.length, api.seen.length]).toEqual([0, 4, 1]);
  expect(team.model.requests[2].tools).toContain("crm__addNote");
});

test("the library finds one of a thousand operations for a request, and calls it", async () => {
  const [api, model] = [await serveApi(), await startModel()];
  onTestFinished(model.close);
  const others = Array.from({ length: 1000 }, (_, n) => [`/things${n}`, { get: { summary: `Lists shelf ${n}` } }]);
  const openapi = fileWith(documentOf({ ...Object.fromEntries(others), ...CRM.paths }));
  model.script = calling(READ);
  const agent = new Agent({
    model: "scripted",
    endpointUrl: model.url,
    servers: [{ name: "crm", openapi, url: api.origin }],
  });
  onTestFinished(() => agent.close());
  const events = [];
  for await (const event of agent.run("look up customer 7")) events.push(event);
  expect(events.at(-1)).toMatchObject({ type: "done", text: expect.stringContaining("Northwind") });
  expect(model.requests[0].tools).toEqual(expect.arrayContaining(["find_tools", "crm__getCustomer"]));
  expect(model.requests[0].tools.length).toBeLessThan(110);
});

test.each([
  [{ url: undefined }, /url.* is missing/],
  [{ url: "/api" }, /url.* is not a web address/],
  [{ openapi: "ftp://127.0.0.1/crm.json" }, /openapi.* is not a web address/],
  [{ command: "node" }, /command.* does not apply to an OpenAPI server/],
  [{ scope: "thread" }, /scope.* does not apply to an OpenAPI server/],
])("the entry with %j is refused", (wrong, words) => {
  const url = "http://127.0.0.1:1";
  const servers = [{ name: "crm", openapi: "./crm.json", url, ...wrong }];
  expect(() => new Agent({ model: "scripted", endpointUrl: url, servers })).toThrow(words);
});
