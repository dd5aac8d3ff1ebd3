// What follows a file when it is moved, read by the shell or deleted. Each store is tried with one platform.
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { addQuotas } from "../../src/lib/disk.ts";
import { tool, toolResult } from "../../src/port/index.ts";
import { removeOldThreads } from "../../src/store/retention.ts";
import { says, uses } from "../support/model.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { needProgram } from "../support/programs.ts";
import { storedText } from "../support/stored.ts";
import { atRest, inStore, teamTest } from "../support/team-test.ts";
import { unheard } from "../support/unheard.ts";
import { deferred, until } from "../support/until.ts";

/** One short word, so that only the removal of a whole file or result takes it away. */
const SECRET = "tulip";
const attached = (data) => ({ files: [{ name: "my notes.txt", data }] });
const gone = (team) => until("the text to be gone", async () => !(await storedText(team)).includes(SECRET));
const slow = {};
const tools = [
  tool({
    name: "read_slowly",
    description: "Reads.",
    readOnly: true,
    async run(_args, { workspace, useFiles }) {
      await useFiles(workspace, { reads: ["plan.md"] });
      const text = readFileSync(join(workspace, "plan.md"), "utf8");
      slow.hasRead.resolve();
      await slow.mayEnd.promise;
      return text;
    },
  }),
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
      limits: { requestsPerMinute: 1000 },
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

  test("a command that named no file loses the deleted attachment's words, and no others", async ({ team, skip }) => {
    await start({ team, skip }, "shell");
    const header = "region and quarter totals\n";
    const thread = await ask(team, team.mention("keep this", attached(`${header}login ${SECRET}-9931\n`)));
    await ask(team, team.mention("and this", attached(`${header}walnut-5512\n`)));
    const command = "cat threads/*/* | tee all.txt; echo 9931";
    const reader = await ask(team, team.mention("show all"), ["shell__run", { command }]);
    team.chat.remove(thread.first);
    await gone(team);
    reader.mention("go on");
    await ask(team, reader);
    const [result] = team.model.requests.at(-1).results;
    for (const text of [result, readFileSync(join(workspaceOf(team), "all.txt"), "utf8")]) {
      expect([text.split(header).length, text.includes("walnut-5512")]).toEqual([3, true]);
    }
    expect(result).toMatch(/\n9931\s*$/);
  });

  test("what a command made of an attachment goes with it, however long it is", async ({ team, skip }) => {
    await start({ team, skip }, "shell");
    const thread = await ask(team, team.mention("keep this", attached(`${"so on\n".repeat(100_000)}${SECRET}-9931\n`)));
    const from = `"${attachmentIn(team)}"`;
    const command = `cp ${from} copy; gzip -c ${from} > packed.gz; (yes ok | head -c 26000001; tail -1 ${from}) > big.txt`;
    await ask(team, team.mention("work on it"), ["shell__run", { command }]);
    await ask(team, team.mention("other work"), ["shell__run", { command: "echo ok | gzip > other.gz" }]);
    const big = join(workspaceOf(team), "big.txt");
    const { size } = statSync(big);
    team.chat.remove(thread.first);
    // Reading the whole file at each poll would starve the bot, which shares this process.
    await until("the end to be cut", () => statSync(big).size !== size, 150_000);
    expect(readFileSync(big, "utf8").slice(-12)).toMatch(/\(deleted\)\n$/);
    await gone(team);
    expect(readdirSync(workspaceOf(team)).sort()).toEqual(["big.txt", "other.gz", "threads"]);
  });

  test("a result that was on its way during a deletion loses the text too", async ({ team, skip }) => {
    await start({ team, skip }, "files");
    const write = ["files__write_file", { path: "plan.md", content: `Use ${SECRET}-9931 now.` }];
    const thread = await ask(team, team.mention(`save ${SECRET}-9931`), write);
    Object.assign(slow, { hasRead: deferred(), mayEnd: deferred() });
    const reading = ask(team, team.mention("read it"), ["read_slowly", {}]);
    await slow.hasRead.promise;
    team.chat.remove(thread.first);
    await gone(team);
    slow.mayEnd.resolve();
    await reading;
    expect(team.model.requests.at(-1).results).toEqual(["Use (deleted) now."]);
    expect(await storedText(team)).not.toContain(SECRET);
  });

  test("what a command made of an attachment goes with it, once its thread has expired", async ({ team, skip }) => {
    await start({ team, skip }, "shell");
    const thread = await ask(team, team.mention("keep this", attached(`${SECRET}-9931\n`)));
    const from = `"${attachmentIn(team)}"`;
    const command = `gzip -c ${from} > packed.gz; (echo walnut; cat ${from}) > both.txt`;
    await ask(team, team.mention("work on it"), ["shell__run", { command }]);
    await inStore(team, async (db) => {
      const id = `${platform}:${thread.spot.channel}:${thread.spot.thread}`;
      await db.updateTable("threads").set({ active_at: 1 }).where("id", "=", id).execute();
      const settings = { dataDir: team.env.DATA_DIR, limits: { retentionDays: 1 }, channels: {} };
      expect([await removeOldThreads(db, settings), await removeOldThreads(db, settings)]).toEqual([1, 0]);
    });
    team.chat.remove(thread.first);
    await gone(team);
    expect(readdirSync(workspaceOf(team))).not.toContain("packed.gz");
    expect(readFileSync(join(workspaceOf(team), "both.txt"), "utf8")).toBe("walnut\n(deleted)\n");
  });

  test("a copy of an attachment stays once it has been replaced", async ({ team, skip }) => {
    await start({ team, skip }, "files", "shell");
    const thread = await ask(team, team.mention("keep this", attached(SECRET)));
    await ask(team, team.mention("copy it"), ["shell__run", { command: `cp "${attachmentIn(team)}" a.txt` }]);
    await ask(team, team.mention("start over"), ["files__write_file", { path: "a.txt", content: "walnut" }]);
    team.chat.remove(thread.first);
    await gone(team);
    await atRest(team);
    expect(readFileSync(join(workspaceOf(team), "a.txt"), "utf8")).toBe("walnut");
  });

  test("a file's name loses deleted words, also in another thread's listing", async ({ team, skip }) => {
    await start({ team, skip }, "files");
    const write = ["files__write_file", { path: `${SECRET}9931/${SECRET}9931.md`, content: "walnut" }];
    const thread = await ask(team, team.mention(`file it under ${SECRET}9931`), write);
    await ask(team, team.mention("what is there"), ["files__list_directory", { path: "." }]);
    team.chat.remove(thread.first);
    await gone(team);
    expect(readdirSync(workspaceOf(team)).join()).not.toContain(SECRET);
    expect(readFileSync(join(workspaceOf(team), "(deleted)/(deleted).md"), "utf8")).toBe("walnut");
  });

  test("a listing with a private file's name makes an outward call ask", async ({ team, skip }) => {
    await start({ team, skip }, "files");
    const write = (path) => ["files__write_file", { path, content: "x" }];
    const list = (path) => ask(team, team.mention("send it"), ["files__list_directory", { path }], ["send", {}]);
    await ask(team, team.mention("save"), write("open/a.txt"));
    await ask(team, team.mention("save"), ["secret", {}], write("closed/a.txt"));
    expect((await list("open")).buttons).not.toContain("Approve");
    expect((await list("closed")).buttons).toContain("Approve");
  });

  test("a file that many threads have changed since loses deleted words", async ({ team, skip }) => {
    await start({ team, skip }, "files");
    const write = ["files__write_file", { path: "log.md", content: `${SECRET}-9931\nrun 0.` }];
    const thread = await ask(team, team.mention(`log ${SECRET}-9931`), write);
    for (let run = 0; run < 23; run++) {
      const edits = [{ oldText: `run ${run}.`, newText: `run ${run + 1}.` }];
      await ask(team, team.mention("count"), ["files__edit_file", { path: "log.md", edits }]);
    }
    team.chat.remove(thread.first);
    await gone(team);
    expect(readFileSync(join(workspaceOf(team), "log.md"), "utf8")).toBe("(deleted)\nrun 23.");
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
