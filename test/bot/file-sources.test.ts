// What follows a file when it is moved, read by the shell or deleted. Each store is tried with one platform.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { addQuotas } from "../../src/lib/disk.ts";
import { tool, toolResult } from "../../src/port/index.ts";
import { says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { needProgram } from "../support/programs.ts";
import { storedText } from "../support/stored.ts";
import { atRest, teamTest } from "../support/team-test.ts";
import { unheard } from "../support/unheard.ts";
import { until } from "../support/until.ts";

/** One short word, so that only the removal of a whole file or result takes it away. */
const SECRET = "tulip";
const attached = (data) => ({ files: [{ name: "my notes.txt", data }] });
const gone = (team) => until("the text to be gone", async () => !(await storedText(team)).includes(SECRET));
const tools = [
  tool({ name: "secret", description: "Reads.", readOnly: true, run: () => toolResult({ text: "x", private: true }) }),
  tool({ name: "send", description: "Sends.", policy: "allow", run: () => "Sent." }),
];

/** Resolves with the thread, once the calls are made or one of them asks. */
async function ask(team, thread, ...calls) {
  const mark = `Answer ${team.model.requests.length}.`;
  team.model.script = () => (calls.length ? uses(calls.shift()) : says(mark));
  await until(mark, () => thread.text.includes(mark) || thread.buttons.includes("Approve"));
  await atRest(team);
  return thread;
}

function workspaceOf(team) {
  const root = join(team.env.DATA_DIR, "workspaces");
  return join(
    root,
    readdirSync(root).find((name) => name !== "shared"),
  );
}
const attachmentIn = (team) => readdirSync(workspaceOf(team), { recursive: true }).find((path) => /notes/.test(path));

describe.each([
  ["slack", "sqlite"],
  ["discord", "postgres"],
])("on %s and %s", (platform, engine) => {
  const test = teamTest(platform);

  async function start({ team, skip }, ...servers) {
    if (servers.includes("shell")) needProgram({ skip }, "bwrap");
    if (engine === "postgres") {
      needPostgres({ skip });
      const { url, drop } = await freshDatabase();
      onTestFinished(drop);
      team.env.DATABASE_URL = url;
    }
    const agent = {
      servers: servers.map((builtin) => ({ builtin })),
      tools: [{ match: "*/send", policy: "allow", outward: true }],
    };
    await team.start(agent, { plugins: [{ name: "own", tools }] });
  }

  test.for([
    ["files", (source) => ["files__move_file", { source, destination: "kept/a.txt" }]],
    ["shell", () => ["shell__run", { command: "mkdir kept; mv threads/*/*.txt kept/" }]],
  ])(
    "an attachment that %s moved goes with its message, and its successor stays",
    async ([server, move], { team, skip }) => {
      await start({ team, skip }, server);
      const thread = await ask(team, team.mention("keep this", attached(SECRET)));
      await ask(team, team.mention("tidy up"), move(attachmentIn(team)));
      thread.mention("and this", attached("the second"));
      await ask(team, thread);
      expect(readdirSync(join(workspaceOf(team), "kept"))).toHaveLength(1);
      team.chat.remove(thread.first);
      await gone(team);
      await atRest(team);
      expect(attachmentIn(team)).toMatch(/^threads/);
    },
  );

  test("what a command printed of a file in another thread goes with the file's message", async ({ team, skip }) => {
    await start({ team, skip }, "shell");
    const thread = await ask(team, team.mention("keep this", attached(SECRET)));
    await ask(team, team.mention("show it"), ["shell__run", { command: `cat "/workspace/${attachmentIn(team)}"` }]);
    expect(team.model.requests.at(-1).results).toEqual([SECRET]);
    team.chat.remove(thread.first);
    await gone(team);
  });

  test("a file that is taken off its message leaves another thread, and the one that is left stays", async ({
    team,
    skip,
  }) => {
    await start({ team, skip }, "files");
    const files = [...attached(SECRET).files, { name: "other.txt", data: "walnut" }];
    const thread = await ask(team, team.mention("keep these", { files }));
    const paths = [attachmentIn(team), attachmentIn(team).replace("my notes", "other")];
    const reader = await ask(
      team,
      team.mention("show them"),
      ...paths.map((path) => ["files__read_text_file", { path }]),
    );
    team.chat.removeFiles(thread.first, { keep: 1 });
    await gone(team);
    reader.mention("go on");
    await ask(team, reader);
    expect(team.model.requests.at(-1).results).toEqual(["(edited)", "walnut"]);
  });

  test.for([
    ["edited", ["files__edit_file", { path: "a/plan.md", edits: [{ oldText: "Top", newText: "Title" }] }]],
    ["copied", ["code__run", { code: 'files.write("copy.md", files.read("a/plan.md"))' }]],
    ["moved", ["files__move_file", { source: "a", destination: "b" }]],
  ])(
    "deleted words leave a file that another thread has %s, in a full workspace too",
    async ([, call], { team, skip }) => {
      await start({ team, skip }, "files", "code");
      const content = `Top${"\nand so on".repeat(1000)}\nUse ${SECRET}-9 here.`;
      const write = (path, content) => ["files__write_file", { path, content }];
      const thread = await ask(team, team.mention(`save ${SECRET}-9`), write("a/plan.md", content));
      await ask(team, team.mention("something else"), write("a/other.md", "x"));
      await ask(team, team.mention("tidy up"), call);
      addQuotas({ [join(team.env.DATA_DIR, "workspaces")]: 1 });
      team.chat.remove(thread.first);
      await gone(team);
      expect(await storedText(team)).toContain("Use (deleted) here.");
    },
  );

  test("a thread that read another's file learns that it was deleted during an outage", async ({ team, skip }) => {
    await start({ team, skip }, "files");
    const thread = await ask(team, team.mention("keep this", attached(SECRET)));
    const reader = await ask(team, team.mention("show it"), ["files__read_text_file", { path: attachmentIn(team) }]);
    await team.stop();
    unheard(team.chat, () => team.chat.remove(thread.first));
    await team.start({ servers: [{ builtin: "files" }] });
    reader.mention("go on");
    await ask(team, reader);
    expect(team.model.requests.at(-1).results).toEqual(["(deleted)"]);
  });

  test("a private file marks every command, until it is deleted", async ({ team, skip }) => {
    await start({ team, skip }, "shell");
    const asks = async () =>
      (await ask(team, team.mention("go"), ["shell__run", { command: "cat */*" }], ["send", {}])).buttons.includes(
        "Approve",
      );
    await ask(team, team.mention("save"), ["secret", {}], ["shell__run", { command: "mkdir a; echo x > a/b" }]);
    expect(await asks()).toBe(true);
    rmSync(join(workspaceOf(team), "a"), { recursive: true });
    expect(await asks()).toBe(false);
  });
});
