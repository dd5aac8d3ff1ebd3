// What a bot does with the work that its backup held, when that work was done before the restore.
import { expect, test as plainTest } from "vitest";
import { holdRestored } from "../../../src/cli/data/hold.ts";
import { addInput } from "../../../src/store/inbox.ts";
import { putMessage } from "../../../src/store/outbox.ts";
import { fails, says, uses } from "../../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../../support/team-test.ts";
import { person, seed, siteOn, threadling } from "./harness.ts";

const WRITE = ["files__write_file", { path: "a.txt", content: "a" }];
const FILES = { servers: [{ builtin: "files" }] };
const backup = (team) => threadling(team, "backup", "--to", "copy");

async function restore(team, bot, agent) {
  await atRest(team);
  await team.kill(bot);
  const { out, err } = await threadling(team, "restore", "--from", "copy", "--replace");
  expect([out, err]).toEqual([expect.stringContaining("cannot know"), ""]);
  await team.spawn(agent);
  return out;
}

onBothPlatforms((test) => {
  test("a task that was running waits for Continue, and its answer stays", async ({ team }) => {
    const replies = [uses(["files__list_directory", { path: "." }]), uses(WRITE), says("Written."), says("Checked.")];
    team.model.script = async () => {
      if (replies.length === 3) {
        await expect
          .poll(() => inStore(team, (db) => db.selectFrom("history").select("seq").execute()))
          .not.toEqual([]);
        await backup(team);
      }
      return replies.shift();
    };
    const bot = await team.spawn(FILES);
    const thread = team.mention("write it");
    await thread.shows("Written.");
    expect(await restore(team, bot, FILES)).toContain("now wait for a person");
    await thread.shows("restored from a backup");
    await atRest(team);
    expect(team.model.requests).toHaveLength(3);
    await thread.press("Continue");
    await thread.shows("Checked.");
    expect(thread.text).toContain("Written.");
    expect(JSON.stringify(team.model.requests.at(-1))).toContain("its tools may have run");
  });

  test("a call that was approved since is reported as unknown", async ({ team }) => {
    const agent = { ...FILES, tools: [{ match: "files/write_file", policy: "ask" }] };
    const replies = [uses(WRITE), says("Written."), says("Perhaps.")];
    team.model.script = () => replies.shift();
    const bot = await team.spawn(agent);
    const thread = team.mention("write it");
    await thread.withButton("Approve");
    await backup(team);
    await thread.press("Approve");
    await thread.shows("Written.");
    await restore(team, bot, agent);
    thread.mention("did it work?");
    await thread.shows("Perhaps.");
    expect(team.model.requests.at(-1).results).toEqual([expect.stringContaining("unknown")]);
  });

  test("a grant is over, also in a thread that was idle", async ({ team }) => {
    const agent = { ...FILES, tools: [{ match: "files/write_file", policy: "ask" }] };
    const replies = [uses(WRITE), says("Written."), uses(WRITE)];
    team.model.script = () => replies.shift();
    const bot = await team.spawn(agent);
    const thread = team.mention("write it");
    await thread.press("Allow in this thread");
    await thread.shows("Written.");
    await atRest(team);
    await backup(team);
    await restore(team, bot, agent);
    thread.mention("once more");
    await thread.withButton("Approve");
    expect(team.model.requests).toHaveLength(3);
  });

  test("a task that failed stays so, though work was queued behind it", async ({ team }) => {
    team.model.script = () => fails(401, "Incorrect API key");
    const bot = await team.spawn(FILES);
    const thread = team.mention("hello");
    await thread.withButton("Retry");
    await atRest(team);
    await inStore(team, async (db) => {
      const { id } = await db.selectFrom("threads").select("id").executeTakeFirst();
      await addInput(db, id, { kind: "trigger", at: Date.now(), source: "webhook:ci", prompt: "Go." });
    });
    await backup(team);
    team.model.script = () => says("Triggered.");
    await restore(team, bot, FILES);
    await thread.press("Continue");
    await thread.shows("Triggered.");
    await atRest(team);
    const tasks = await inStore(team, (db) => db.selectFrom("tasks").select("outcome").orderBy("started_at").execute());
    expect(tasks.map(({ outcome }) => outcome)).toEqual(["error", "restored", "answered"]);
  });

  test("a queued trigger waits, and a post that went out is not doubled", async ({ team }) => {
    const replies = [says("Hello."), says("Triggered.")];
    team.model.script = () => replies.shift();
    const first = await team.spawn(FILES);
    const thread = team.mention("hello");
    await thread.shows("Hello.");
    await atRest(team);
    await team.kill(first);
    await inStore(team, async (db) => {
      const { id } = await db.updateTable("threads").set({ due_at: 1 }).returning("id").executeTakeFirst();
      await putMessage(db, id, "late", { text: "A late post." });
      const owner = person(team.people.member);
      await addInput(db, id, { kind: "trigger", at: Date.now(), source: "webhook:ci", prompt: "Go.", owner });
    });
    await backup(team);
    const second = await team.spawn(FILES);
    await thread.shows("Triggered.");
    replies.push(says("Once more."));
    await restore(team, second, FILES);
    await thread.shows("restored from a backup");
    await atRest(team);
    expect([replies.length, thread.text.split("A late post.").length - 1]).toEqual([1, 1]);
    await thread.press("Continue");
    await thread.shows("Once more.");
  });
});

plainTest("ending a grant leaves the prompt in its own column, where `erase` clears it", async (context) => {
  const { db } = await siteOn("sqlite", context);
  await seed(db, "slack:C1:1", [], { prompt: { context: "a note" } });
  const session = { from: 0, agent: { steps: 0 }, grants: [{ pattern: "files/*", person: "U1" }] };
  await db
    .updateTable("threads")
    .set({ session: JSON.stringify(session) })
    .execute();
  await holdRestored(db);
  const [row] = await db.selectFrom("threads").select("session").execute();
  expect(JSON.parse(row.session)).toEqual({ ...session, grants: [] });
});
