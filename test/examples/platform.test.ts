import { randomUUID } from "node:crypto";
import { beforeAll, expect, onTestFinished } from "vitest";
import { json, listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { atRest, teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { EXAMPLES } from "./manual.ts";
import { createProject, WITH_TSX } from "./project.ts";

const TOKEN = "the-chat-token";
const test = teamTest("slack");
let project;

beforeAll(() => {
  project = createProject(EXAMPLES);
  return project.remove;
});

/** The service that the example's adapter expects, as the team's only platform. */
async function startChat(team) {
  const messages = new Map();
  const service = await listen((request, response, body) => {
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return json(response, 401, {});
    messages.set(request.url.split("/").at(-1), JSON.parse(body));
    if (chat.repliesToLose-- > 0) return response.destroy();
    json(response, 200, {});
  });
  onTestFinished(service.close);
  for (const name of Object.keys(team.env)) if (/^SLACK_.*(TOKEN|SECRET)/.test(name)) delete team.env[name];
  Object.assign(team.env, { NODE_OPTIONS: WITH_TSX, CHAT_URL: service.origin, CHAT_TOKEN: TOKEN });

  const find = (fits) => until("a message", () => [...messages.values()].find(fits));
  const chat = {
    messages,
    repliesToLose: 0,
    serve: (agent) => team.spawn(agent, { entry: project.path("examples/platform/bot.ts") }),
    shows: (part) => find(({ text }) => text.includes(part)),
    async send(event, { as = "member", token = TOKEN } = {}) {
      const body = JSON.stringify({ channel: "general", thread: "first", user: { id: as, name: as }, ...event });
      const headers = { authorization: `Bearer ${token}` };
      const response = await fetch(`${team.url}/chat/events`, { method: "POST", headers, body });
      return { status: response.status, ...(await response.json()) };
    },
    async press(label, as) {
      const isWanted = (button) => button.label === label;
      const { buttons } = await find(({ buttons }) => buttons.some(isWanted));
      return chat.send({ type: "click", action: buttons.find(isWanted).action }, { as });
    },
  };
  return chat;
}

const mention = (text) => ({ type: "message", id: "first", text, mention: true });

test("a task goes through a question, a crash and an approval", async ({ team }) => {
  const replies = [
    uses(["ask_question", { question: "Which one?", options: ["db1", "db2"] }]),
    uses(["ops__change", { target: "db2" }]),
    says("It is changed."),
  ];
  team.model.script = () => replies.shift();
  const chat = await startChat(team);
  const bot = await chat.serve();
  expect(await chat.send(mention("Change the database"))).toEqual({ status: 200 });
  expect(await chat.press("db2")).toEqual({ status: 200 });
  await chat.shows("ops/change");
  await atRest(team);
  await team.kill(bot);

  const restarted = await chat.serve();
  expect(await chat.press("Approve", "colleague")).toEqual({
    status: 200,
    note: expect.stringMatching(/^Only the person who started/),
  });
  expect(team.calls("change")).toEqual([]);
  await chat.press("Approve");
  expect(await chat.shows("It is changed.")).toMatchObject({ channel: "general", thread: "first" });
  expect(team.calls("change")).toHaveLength(1);
  await atRest(team);
  expect([...chat.messages.values()].flatMap(({ buttons }) => buttons)).toEqual([]);
  restarted.kill("SIGTERM");
  expect(await restarted.exited).toEqual([0, null]);
});

test("a repeated event and a lost reply double nothing, and a wrong event is refused", async ({ team }) => {
  team.model.script = () => says("Hello.");
  const chat = await startChat(team);
  await chat.serve({ servers: [] });
  expect(await chat.send(mention("Hi"), { token: "wrong" })).toEqual({ status: 401 });
  expect(await chat.send({ type: "message" })).toEqual({ status: 400 });

  chat.repliesToLose = 1;
  await chat.send(mention("Hi"));
  await chat.send(mention("Hi"));
  await until("a second try", () => chat.repliesToLose < 0);
  await atRest(team);
  expect([...chat.messages.values()].map(({ text }) => text)).toEqual(["Hello."]);
  expect(team.model.requests).toHaveLength(1);
});

test("a webhook of agent.json opens a thread there, in which people can reply", async ({ team }) => {
  team.model.script = ({ text }) => says(text.includes("Since when?") ? "Since noon." : "The disk is full.");
  const chat = await startChat(team);
  const hook = { name: "alerts", secret: "the-hook-secret", channel: "http-chat:general", prompt: "Explain it." };
  const { url } = await chat.serve({ servers: [], webhooks: [hook] });
  const headers = { authorization: `Bearer ${hook.secret}` };
  await fetch(`${url}/hooks/alerts`, { method: "POST", headers, body: "disk" });

  const { thread } = await chat.shows("The disk is full.");
  await chat.send({ ...mention("Since when?"), id: randomUUID(), thread });
  expect(await chat.shows("Since noon.")).toMatchObject({ thread });
  expect(team.model.requests.at(-1).text).toContain("The disk is full.");
});
