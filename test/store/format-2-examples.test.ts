// The example plug-in and platform of the release with format 2, unchanged, on today's package.
import { beforeAll, expect, onTestFinished } from "vitest";
import { threadling } from "../cli/harness.ts";
import { createProject, typeCheck, WITH_TSX } from "../examples/project.ts";
import { json, listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { fixture } from "./released.ts";

const FILES = ["plugin/bot.ts", "plugin/rota.ts", "platform/bot.ts", "platform/http-chat.ts"];
const TOKEN = "the-token";
const headers = { authorization: `Bearer ${TOKEN}`, "idempotency-key": "a" };
const test = teamTest("slack");
let project;

beforeAll(() => {
  project = createProject(Object.fromEntries(FILES.map((file) => [file, fixture(`format-2/examples/${file}`)])));
  return project.remove;
});

test("both fit today's types", () => {
  expect(typeCheck(project.path(), FILES)).toEqual({ status: 0, errors: "" });
});

test("the plug-in's command, button, storage, tool and route work", async ({ team }) => {
  const { colleague } = team.people;
  const channel = `slack:${team.chat.channels[0]}`;
  Object.assign(team.env, { NODE_OPTIONS: WITH_TSX, ROTA_TOKEN: TOKEN, ROTA_CHANNEL: channel });
  team.model.script = ({ results }) => (results.length ? says(`Paged. ${results[0]}`) : uses(["on_call"]));
  const { url } = await team.spawn({ servers: [] }, { entry: project.path("plugin/bot.ts") });
  await team.mention("oncall").press("Take over", colleague);
  await team.note(colleague, /You are on call now/);

  expect((await fetch(`${url}/rota/page`, { method: "POST", headers, body: "db1 is down" })).status).toBe(202);
  await team.threadWith("Paged. colleague is on call.");
  expect(team.model.requests[0].text).toMatch(/name the person who is on call.*db1 is down/s);

  await threadling(["erase", "--person", `slack:${colleague}`, "--yes"], { cwd: team.dir, env: team.env });
  await team.mention("oncall").shows("Nobody is on call.");
});

test("the platform carries a request, an approval and the answer", async ({ team }) => {
  const posts = [];
  const service = await listen((_request, response, body) => {
    posts.push(JSON.parse(body));
    json(response, 200, {});
  });
  onTestFinished(service.close);
  for (const name of Object.keys(team.env)) if (/^SLACK_.*(TOKEN|SECRET)/.test(name)) delete team.env[name];
  Object.assign(team.env, { NODE_OPTIONS: WITH_TSX, CHAT_URL: service.origin, CHAT_TOKEN: TOKEN });
  team.model.script = ({ results }) => (results.length ? says("It is changed.") : uses(["ops__change"]));
  const { url } = await team.spawn({}, { entry: project.path("platform/bot.ts") });
  function send(event) {
    const body = JSON.stringify({ channel: "general", thread: "first", user: { id: "ada", name: "Ada" }, ...event });
    return fetch(`${url}/chat/events`, { method: "POST", headers, body });
  }

  await send({ type: "message", id: "first", text: "Change it", mention: true });
  const findButton = () => posts.flatMap(({ buttons }) => buttons).find(({ label }) => label === "Approve");
  await send({ type: "click", action: (await until("the approval", findButton)).action });
  await until("the answer", () => posts.some(({ text }) => text.includes("It is changed.")));
  expect(team.calls("change")).toHaveLength(1);
});
