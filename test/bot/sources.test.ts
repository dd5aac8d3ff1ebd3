import { expect } from "vitest";
import { upgradeState } from "../../src/agent/history-upgrade.ts";
import { turnedPrivateInStep } from "../../src/agent/sources.ts";
import { tool, toolResult } from "../../src/port/index.ts";
import { says, uses } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";

const test = teamTest("slack");
const secret = tool({
  name: "secret",
  description: "Reads a secret.",
  readOnly: true,
  run: () => toolResult({ text: "walnut", private: true }),
});
const plugins = [{ name: "own", tools: [secret] }];
const script = (code) => ["code__run", { code }];

function plan(team, ...calls) {
  team.model.script = ({ results }) => (calls[results.length] ? uses(calls[results.length]) : says("Handled."));
}

test("a script's files pass the rules for files/*, by path", async ({ team }) => {
  const attempt = (call) => `try { ${call}; console.log("done") } catch (error) { console.log(error.message) }`;
  const calls = [
    'files.write("open.txt", "x")',
    'files.write("keys/a.txt", "x")',
    'files.read("open.txt")',
    "files.list()",
  ];
  plan(team, script(calls.map(attempt).join("\n")));
  await team.start({
    servers: [{ builtin: "code" }, { builtin: "files" }],
    tools: [
      { match: "files/write_file", when: { path: "keys/*" }, policy: "deny" },
      { match: "files/read_*", policy: "ask" },
    ],
  });
  await team.mention("go").shows("Handled.");
  expect(team.model.requests.at(-1).results[0].split("\n")).toEqual([
    "done",
    expect.stringContaining("A rule denies files/write_file"),
    expect.stringMatching(/asks for an approval of files\/read_text_file.*Call that tool directly/),
    "done",
  ]);
});

test("a named agent can do without own tools, and its scripts keep their files without that server", async ({
  team,
}) => {
  plan(team, ["secret", {}], script('files.write("a.txt", "kept"); return files.read("a.txt")'));
  const agents = { support: { servers: ["code"], ownTools: false } };
  const channels = { [team.chat.channels[0]]: { agent: "support" } };
  await team.start({ servers: [{ builtin: "code" }, { builtin: "files" }], agents, channels }, { plugins });
  await team.mention("go").shows("Handled.");
  expect(team.model.requests.at(-1).results).toEqual([expect.stringContaining("no tool named secret"), "kept"]);
});

test("a personal note leaves the prompt when someone else answers a question", async ({ team }) => {
  await team.start();
  plan(team, ["remember", { note: "prefers walnut", scope: "person" }]);
  await team.dm("remember").shows("Handled.");
  plan(team, ["ask_question", { question: "Which day?" }]);
  const thread = team.mention("book it");
  await thread.shows("Which day?");
  expect(team.model.requests.at(-1).text).toContain("walnut");
  thread.reply("Monday", { as: team.people.colleague });
  await thread.shows("Handled.");
  expect(team.model.requests.at(-1).text).not.toContain("walnut");
});

test("a schedule that was made after a private result asks before its outward calls", async ({ team }) => {
  await team.start({ tools: [{ match: "ops/change", policy: "allow" }] }, { plugins });
  plan(team, ["secret", {}], ["schedule_create", { prompt: "Ship walnut.", cron: "0 9 1 1 *" }]);
  const thread = team.mention("every year");
  await thread.press("Approve");
  await thread.shows("Handled.");
  plan(team, ["ops__change", { target: "walnut" }]);
  const list = team.mention("schedules");
  await list.shows("Ship walnut.");
  await list.press(list.buttons.find((label) => label.startsWith("Run")));
  await team.threadWith("holds a private result");
  expect(team.calls("change")).toEqual([]);
});

test("an older session keeps its marks, and an approval from before its private result asks again", () => {
  const state = upgradeState({ steps: 1, prompt: "old", tainted: true, private: true });
  expect(state).toEqual({
    steps: 1,
    sources: [
      { outside: true, at: 0 },
      { private: true, at: 0 },
    ],
  });
  expect(turnedPrivateInStep(state)).toBe(true);
});
