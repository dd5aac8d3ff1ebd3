// What is edited or deleted while the bot is down, in threads that never run again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { removeOldThreads } from "../../src/store/retention.ts";
import { filesHolding } from "../cli/data/harness.ts";
import { says, uses } from "../support/model.ts";
import { storedText } from "../support/stored.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";
import { unheard } from "../support/unheard.ts";
import { until } from "../support/until.ts";

const SECRET = "tulip-9931";
const threadRows = (team) => inStore(team, (db) => db.selectFrom("threads").selectAll().orderBy("id").execute());

async function ask(team, text, options?, ...calls) {
  team.model.script = () => (calls.length ? uses(calls.shift()) : says("Noted."));
  // A note that follows a tool's result needs an approval.
  const asks = calls.length > 1;
  const thread = team.mention(text, options);
  if (asks) await thread.press("Approve");
  await thread.shows("Noted.");
  await atRest(team);
  return thread;
}

/** Resolves once every thread is rechecked. */
async function outage(team, act = () => {}) {
  await team.stop();
  unheard(team.chat, act);
  await team.start();
  await inStore(team, (db) => {
    const marked = db.selectFrom("threads").select("id").where("unheard_since", "is not", null);
    return until("the recheck", async () => !(await marked.executeTakeFirst()));
  });
  await atRest(team);
}

onBothPlatforms((test, platform) => {
  test("an edit and a deletion reach the store, notes and files, with no model request", async ({ team }) => {
    await team.start({ servers: [{ builtin: "files" }] });
    const write = ["files__write_file", { path: "plan.md", content: `Keep this line.\nUse ${SECRET} to log in.` }];
    const deleted = await ask(team, `use ${SECRET}`, {}, write, ["remember", { note: `The login is ${SECRET}` }]);
    const edited = await ask(team, "restart db7");
    const [requests, before] = [team.model.requests.length, await threadRows(team)];
    await outage(team, () => {
      team.chat.remove(deleted.first);
      team.chat.edit(edited.first, "restart db9", { mention: true });
    });
    expect(await storedText(team)).not.toMatch(/\bdb7\b|tulip/);
    expect(await storedText(team)).toContain("restart db9");
    expect(filesHolding(join(team.env.DATA_DIR, "workspaces"), SECRET)).toEqual([]);
    expect(team.model.requests).toHaveLength(requests);

    // A recheck must neither put off retention nor find the same deletion again.
    const record = () => readFileSync(join(team.env.DATA_DIR, "erasures.jsonl"), "utf8");
    const recorded = record();
    await outage(team);
    expect(record()).toBe(recorded);
    expect((await threadRows(team)).map((row) => row.active_at)).toEqual(before.map((row) => row.active_at));
  });

  test("a deletion reaches a note whose thread has expired", async ({ team }) => {
    await team.start({ limits: { retentionDays: 1 } });
    const { first } = await ask(team, `use ${SECRET}`, {}, ["remember", { note: `The login is ${SECRET}` }]);
    expect(await inStore(team, (db) => removeOldThreads(db, team.settings, Date.now() + 2 * 86_400_000))).toBe(1);
    expect(await storedText(team)).toContain(SECRET);
    await outage(team, () => team.chat.remove(first));
    await until("the text to be gone", async () => !(await storedText(team)).includes(SECRET));
  });

  test("nothing is lost of a channel that the bot can no longer see", async ({ team }) => {
    await team.start();
    const { spot } = await ask(team, SECRET, {}, ["remember", { note: "Lunch is at noon" }]);
    await outage(team, () => {
      // Slack answers for a private channel without the bot as it does for a deleted one.
      if (platform === "slack") team.chat.removeChannel(spot.channel);
      else for (const id of [spot.channel, spot.thread]) team.chat.room(id).hidden = true;
    });
    expect(await storedText(team)).toContain(SECRET);
    expect(await inStore(team, (db) => db.selectFrom("collections").selectAll().execute())).toHaveLength(1);
  });

  if (platform !== "discord") return;

  test("a deleted channel and a deleted thread are erased, and the others stay", async ({ team }) => {
    await team.start();
    const [doomed, channel] = team.chat.channels;
    await ask(team, SECRET, {}, ["remember", { note: "The other tulip" }]);
    const [thread, kept] = [await ask(team, "rose-1234", { channel }), await ask(team, "stays here", { channel })];
    await outage(team, () => [doomed, thread.spot.thread].forEach((id) => void team.chat.removeChannel(id)));
    await until("the text to be gone", async () => !/tulip|rose-1234/.test(await storedText(team)));
    expect((await threadRows(team)).map(({ id }) => id)).toEqual([`discord:${channel}:${kept.spot.thread}`]);
  });

  test("a thread that could never be opened is not taken for deleted", async ({ team }) => {
    await team.start();
    team.chat.granted.delete("CreatePublicThreads");
    team.model.script = () => says("Noted.");
    team.mention(SECRET);
    await until("the request", async () => (await threadRows(team)).length);
    await atRest(team);
    await outage(team);
    expect(await storedText(team)).toContain(SECRET);
  });
});
