import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { fails, says, uses } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";
import { start, threadling, withoutChat } from "./harness.ts";

const test = teamTest("slack");
const chat = async (team, lines, agent) =>
  threadling(["chat"], { ...(await withoutChat(team, agent)), input: lines.join("\n") });
const calling =
  (...calls) =>
  ({ results }) =>
    results.length ? says(`Result: ${results.at(-1)}`) : uses(...calls);

test("each piped line waits for the turn before it, and only answers are printed", async ({ team }) => {
  team.model.script = () => says(`Answer ${team.model.requests.length}.`, { delayMs: 100 });
  expect(await chat(team, ["\ufeffone\r", "", "two\r", "three"])).toEqual({
    code: 0,
    stdout: "Answer 1.\n\nAnswer 2.\n\nAnswer 3.\n\n",
    stderr: "",
  });
});

test("it runs beside `run`, without the settings' schedules", async ({ team }) => {
  const schedules = [
    { name: "often", cron: "* * * * *", channel: `slack:${team.chat.channels[0]}`, prompt: "Report." },
  ];
  await team.spawn();
  const { code, stdout } = await chat(team, ["schedules", "help"], { schedules });
  expect([code, stdout]).toEqual([0, expect.stringContaining("`reset`")]);
  expect(stdout).not.toContain("often");
  expect(existsSync(join(team.env.DATA_DIR, "chat.db"))).toBe(true);
});

test("an approval is still open after a restart, and a typed label presses it", async ({ team }) => {
  team.model.script = calling(["ops__change", { target: "staging" }]);
  const first = await chat(team, ["change staging", "yes"]);
  expect(first.stdout).toMatch(/May I go ahead.*`ops\/change`.*\[1\] Approve.*\[3\] Deny/s);
  expect(team.calls("change")).toEqual([]);
  const second = await chat(team, [" approve "]);
  expect(second.stdout).toMatch(
    /Target.*`staging`.*\[1\] Approve.*Approved by.*✓ Change: `staging`.*Result: changed staging/s,
  );
  expect(second.stdout.match(/May I go ahead/g)).toHaveLength(1);
  expect(team.calls("change")).toHaveLength(1);
  expect((await chat(team, [])).stdout).toBe("");
});

test.for([
  [["Paris", "Rome"], "2", "Rome"],
  [["2", "4", "1"], "1", "1"],
  [["Paris", "Rome"], "Lisbon", "Lisbon"],
])("a question with the options %j takes %s as %s", async ([options, typed, meant], { team }) => {
  team.model.script = calling(["ask_question", { question: "Which?", options }]);
  await chat(team, ["ask me", typed]);
  expect(team.model.requests[1].body.messages.at(-1).content).toContain(`\n\n${meant}`);
});

test("an error offers Retry", async ({ team }) => {
  team.model.script = () => (team.model.requests.length === 1 ? fails(401, "bad key") : says("Better now."));
  const { stdout, stderr } = await chat(team, ["hello", "1"]);
  expect(stdout).toMatch(/\[1\] Retry.*Better now/s);
  expect(stderr).toMatch(/^\[[\d:.]+\] WARN: A task met an error.*\n$/);
});

const SCHEMA = {
  type: "object",
  required: ["age"],
  properties: {
    name: { type: "string", default: "none given" },
    age: { type: "integer", minimum: 18 },
    news: { type: "boolean" },
    size: { type: "string", enum: ["small", "large"] },
    sides: { type: "array", items: { type: "string", enum: ["rice", "salad", "soup"] } },
    note: { type: "string" },
  },
};

test("a form is asked field by field, with defaults and errors", async ({ team }) => {
  team.model.script = calling(["ops__ask", { schema: SCHEMA }]);
  const { stdout } = await chat(team, ["ask", "fill in", "", "", "9", "30", "y", "7", "2", "1, Soup", "\n"]);
  expect(stdout).toMatch(/Enter for none given.*✗ This is required.*✗ Enter 18 or more.*✗ Pick one of the options/s);
  expect(JSON.parse(team.model.requests.at(-1).results[0])).toEqual({
    action: "accept",
    content: { name: "none given", age: 30, news: true, size: "large", sides: ["rice", "soup"] },
  });
});

test("Ctrl-C leaves a form, which can then be declined; and input may end inside one", async ({ team }) => {
  team.model.script = ({ body }) =>
    body.messages.at(-1).role === "tool" ? says("Noted.") : uses(["ops__ask", { schema: SCHEMA }]);
  const { child, type, shows, ended } = start(["chat"], await withoutChat(team));
  type("ask\n1");
  await shows("Enter for none given");
  child.kill("SIGINT");
  await shows("The form was not sent.");
  child.stdin.end("decline\nask again\n1\n");
  expect((await ended).code).toBe(0);
  expect(team.model.requests[1].results).toEqual(['{"action":"decline"}']);
});

test("text streams, Ctrl-C stops the run, and the next one exits", async ({ team }) => {
  const text = Array.from({ length: 5000 }, (_, n) => `line ${n}\n`).join("");
  team.model.script = () => says(text, { gapMs: 20, chunk: 5 });
  const { child, type, shows, ended } = start(["chat"], await withoutChat(team));
  type("count");
  await shows("line 3\n");
  child.kill("SIGINT");
  await shows("Stopped by");
  await until("the request to be cancelled", () => team.model.requests[0].aborted);
  await until("the exit", () => !child.kill("SIGINT"));
  const { stdout } = await ended;
  expect(stdout.match(/^line 0$/gm)).toHaveLength(1);
  expect(stdout).not.toContain("taken back");
});

test("a shared file is saved, and its path shown", async ({ team }) => {
  team.model.script = calling(["ops__chart"]);
  const [, path] = (await chat(team, ["chart"])).stdout.match(/^Saved (.*)$/m);
  expect(path.startsWith(team.env.DATA_DIR)).toBe(true);
  expect(readFileSync(path).subarray(1, 4).toString()).toBe("PNG");
});

test("neither text nor a choice can send the terminal a control character", async ({ team }) => {
  const nasty = "a\x1b[2Jb\x1b]0;title\x07c\x9b1md\re\bf\u202eg";
  team.model.script = ({ results }) =>
    results.length ? says(nasty) : uses(["ask_question", { question: nasty, options: [nasty] }]);
  const { stdout } = await chat(team, ["ask", "1"]);
  expect(stdout).toContain("[2Jb");
  expect(stdout).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
});

test("each sub-task's approval can be pressed in turn", async ({ team }) => {
  team.model.script = (request) =>
    request.text.includes("one part of a larger task")
      ? calling(["ops__change", { target: "staging" }])(request)
      : calling(["delegate", { task: "one" }], ["delegate", { task: "two" }])(request);
  const { stdout } = await chat(team, ["go", "2", "5"]);
  expect([stdout, team.calls("change").length]).toEqual([expect.stringMatching(/Result: .*changed staging/s), 2]);
});
