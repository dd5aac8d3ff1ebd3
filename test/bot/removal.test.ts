import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { eraseAndRecord } from "../../src/store/erase/record.ts";
import { removeUnusedRemains } from "../../src/store/erase/remains.ts";
import { removeOldThreads } from "../../src/store/retention.ts";
import { filesHolding, threadling } from "../cli/data/harness.ts";
import { says, uses } from "../support/model.ts";
import { storedText } from "../support/stored.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { unheard } from "../support/unheard.ts";
import { until } from "../support/until.ts";

const SECRET = "tulip-9931";
const gone = (team, part = SECRET) => until(`${part} to be gone`, async () => !(await storedText(team)).includes(part));
const builtins = (team, ...names) => ({ servers: [...team.agent.servers, ...names.map((builtin) => ({ builtin }))] });

/** Has the model make these calls and then answer, repeating the secret if it has read it. */
async function ask(team, send, ...calls) {
  const mark = `Answer ${team.model.requests.length}.`;
  let step = 0;
  team.model.script = ({ body }) =>
    calls[step] ? uses(calls[step++]) : says(`${mark} ${JSON.stringify(body).includes(SECRET) ? SECRET : ""} is noted`);
  const thread = send();
  await until(mark, async () => {
    if (thread.buttons.includes("Approve")) await thread.press("Approve");
    return thread.text.includes(mark);
  });
  await atRest(team);
  return { thread, sent: JSON.stringify(team.model.requests.at(-1).body) };
}
const again = (team, thread, ...calls) => ask(team, () => thread.mention("go on") && thread, ...calls);

onBothPlatforms((test, platform) => {
  test("deleted text leaves replies, calls, a note, a file and the threads that read them", async ({ team }) => {
    await team.start(builtins(team, "files"));
    const write = ["files__write_file", { path: "plan.md", content: `Keep this line.\nUse ${SECRET} to log in.` }];
    const note = ["remember", { note: `The shared login is ${SECRET}` }];
    const { thread } = await ask(team, () => team.mention(`save ${SECRET}`), write, note);
    const reader = await ask(team, () => team.mention("what is the plan"), [
      "files__read_text_file",
      { path: "plan.md" },
    ]);
    const briefed = await ask(team, () => team.mention("hello"));
    expect(briefed.sent).toContain(SECRET);

    team.chat.remove(thread.first);
    await gone(team);
    const { sent } = await again(team, reader.thread);
    for (const part of ["Keep this line.", "Use (deleted) to log in.", "The shared login is", "is noted"]) {
      expect(sent).toContain(part);
    }
  });

  const erase = (team, erasure) => inStore(team, (db) => eraseAndRecord(db, team.env.DATA_DIR, erasure));
  const idOf = ({ spot }) => `${platform}:${spot.channel}:${spot.thread}`;
  const expire = (team, thread) =>
    inStore(team, async (db) => {
      await db.updateTable("threads").set({ active_at: 1 }).where("id", "=", idOf(thread)).execute();
      const settings = { dataDir: team.env.DATA_DIR, limits: { retentionDays: 1 }, channels: {} };
      expect(await removeOldThreads(db, settings)).toBe(1);
      // The next round must keep what a removal still needs.
      await removeOldThreads(db, settings);
    });

  test.for([
    ["deleted", (team, { first }) => team.chat.remove(first)],
    ["edited", (team, { first }) => team.chat.edit(first, "save nothing")],
    ["erased with its author", (team) => erase(team, { kind: "person", platform, person: team.people.member })],
  ])("a message of an expired thread that is %s leaves a file and its reader", async ([, remove], { team }) => {
    await team.start(builtins(team, "files"));
    const as = team.people.colleague;
    const { thread } = await ask(team, () => team.mention(`save ${SECRET}`));
    const write = ["files__write_file", { path: "plan.md", content: `Use ${SECRET} or rose-1234.` }];
    await ask(team, () => thread.mention("and rose-1234", { as }) && thread, write);
    await ask(team, () => team.mention("read it", { as }), ["files__read_text_file", { path: "plan.md" }]);
    await expire(team, thread);
    expect(await storedText(team)).toContain(`Use ${SECRET} or`);
    expect(await storedText(team, (table) => table === "remains")).not.toMatch(/save|tulip 9931/);
    await remove(team, thread);
    await gone(team);
    expect((await storedText(team)).match(/Use \(\w+\) or rose-1234/g)).toHaveLength(2);
  });

  test("a deletion passes through a thread that has expired", async ({ team }) => {
    await team.start(builtins(team, "files"));
    const write = (path) => ["files__write_file", { path, content: `Use ${SECRET} now.` }];
    const { thread } = await ask(team, () => team.mention(`save ${SECRET}`), write("a.md"));
    const read = ["files__read_text_file", { path: "a.md" }];
    const between = await ask(team, () => team.mention("copy it"), read, write("b.md"));
    await expire(team, between.thread);
    team.chat.remove(thread.first);
    await gone(team);
  });

  test("the hashes of an expired thread go with the last thing that it made", async ({ team }) => {
    await team.start();
    const note = ["remember", { note: `The shared login is ${SECRET}` }];
    const { thread } = await ask(team, () => team.mention(`save ${SECRET}`), note);
    await expire(team, thread);
    await inStore(team, async (db) => {
      const remains = db.selectFrom("remains").select("id");
      expect(await remains.execute()).not.toEqual([]);
      await db.deleteFrom("collections").execute();
      await removeUnusedRemains(db);
      expect(await remains.execute()).toEqual([]);
    });
  });

  test("erasing a thread takes its messages' words out of a note and a playbook's name", async ({ team }) => {
    await team.start();
    const note = ["remember", { note: `The shared login is ${SECRET}` }];
    const { thread } = await ask(team, () => team.mention(`save ${SECRET}`), note);
    const save = ["playbook_save", { name: `use-${SECRET}`, description: "Logs in.", body: "Open the door." }];
    await ask(team, () => thread.mention("and a playbook") && thread, save);
    await erase(team, { kind: "thread", thread: idOf(thread) });
    expect(await storedText(team)).not.toContain(SECRET);
    const { sent } = await ask(team, () => team.mention("hello"), ["playbook_read", { name: "use-erased" }]);
    for (const part of ["The shared login is (erased)", "Open the door."]) expect(sent).toContain(part);
  });

  if (platform === "discord") {
    test("a deleted thread takes its replies' words out of a file, and leaves its opener's", async ({ team }) => {
      await team.start(builtins(team, "files"));
      const { thread } = await ask(team, () => team.mention("save rose-1234"));
      const write = ["files__write_file", { path: "plan.md", content: `Use ${SECRET} or rose-1234.` }];
      await ask(team, () => thread.mention(`and ${SECRET}`) && thread, write);
      team.chat.removeChannel(thread.spot.thread);
      await gone(team);
      expect(await storedText(team)).toContain("Use (deleted) or rose-1234.");
    });
  }

  test("a copy that chat__read gave goes, and the other lines stay", async ({ team }) => {
    await team.start(builtins(team, "chat"));
    const [secret, edited] = [`use ${SECRET}`, "the pin is 8842"].map((text) => team.post(text).first);
    team.post("lunch is at noon");
    const { thread } = await ask(team, () => team.mention("what is new"), ["chat__read", {}]);
    team.chat.remove(secret);
    await gone(team);
    await team.stop();
    unheard(team.chat, () => team.chat.edit(edited, "never mind"));
    await team.start();
    const { sent } = await again(team, thread);
    expect([sent.includes("lunch is at noon"), sent.includes("8842")]).toEqual([true, false]);
  });

  test("a result that summaries have replaced is read after a restart, and a deletion reaches it and its pages", async ({
    team,
  }) => {
    await team.start({ ...builtins(team, "chat"), contextTokens: 16_000 });
    const secret = team.post(`use ${SECRET}`).first;
    team.post(`lunch is at noon ${"and so on ".repeat(60)}`);
    let [summaries, next, turn] = [0, [["chat__read", {}]], 0];
    team.model.script = ({ body }) => {
      if (body.tools) return next.length ? uses(next.shift()) : says(`Turn ${turn}.`);
      return says(`Summary ${++summaries}.`);
    };
    const thread = team.mention("what is new");
    await thread.shows("Turn 0.");
    async function go(text, ...calls) {
      [next, turn] = [calls, turn + 1];
      thread.mention(text);
      await thread.shows(`Turn ${turn}.`);
      await atRest(team);
      return team.model.requests.at(-1);
    }
    const stored = () =>
      inStore(team, (db) => db.selectFrom("history").select("seq").where("kind", "=", "summary").execute());
    while ((await stored()).length < 3) await go("boxes and bags ".repeat(1000));
    const [, id] = team.model.requests.at(-1).text.match(/(\w{8}): chat__read/);
    await team.stop();
    await team.start();
    expect((await go("look again", ["read_more", { id }])).results.at(-1)).toContain(SECRET);
    while ((await stored()).length < 4) await go("boxes and bags ".repeat(1000));

    team.chat.remove(secret);
    await gone(team);
    const page = (await go("once more", ["read_more", { id }])).results.at(-1);
    expect([page.includes("lunch is at noon"), page.includes(SECRET)]).toEqual([true, false]);
  });

  test("what changed while the bot was down is applied first, and asked for only once", async ({ team }) => {
    await team.start();
    const { thread } = await ask(team, () => team.mention("restart db7"));
    const secret = thread.reply(SECRET, { as: team.people.colleague });
    await again(team, thread);
    await team.stop();
    unheard(team.chat, () => [
      team.chat.remove(secret),
      team.chat.edit(thread.first, "restart db9", { mention: true }),
    ]);
    await team.start();
    const { sent } = await again(team, thread);
    expect(sent.match(/\bdb\d\b|tulip/g)).toEqual(["db9"]);
    expect(await storedText(team)).not.toMatch(/\bdb7\b|tulip/);
    const rows = await inStore(team, (db) => db.selectFrom("threads").select("unheard_since").execute());
    expect(rows).toEqual([{ unheard_since: null }]);
  });

  test("a card whose call repeats deleted text is withdrawn, and the call never runs", async ({ team }) => {
    await team.start();
    const thread = team.post(`use ${SECRET}`, { as: team.people.colleague });
    team.model.script = () => uses(["ops__change", { target: SECRET }]);
    thread.mention("do that");
    await thread.withButton("Approve");
    team.chat.remove(thread.first);
    await thread.shows("Stopped");
    await gone(team);
    await until("the card to change", () => !thread.buttons.length && !thread.text.includes(SECRET));
    expect(team.calls("change")).toEqual([]);
  });

  test("of two files with one name, only the one that was taken off goes", async ({ team }) => {
    await team.start();
    const files = [SECRET, "move to oslo"].map((data) => ({ name: "notes.txt", data }));
    const { thread } = await ask(team, () => team.mention("read these", { files }));
    team.chat.removeFiles(thread.first, { keep: 1 });
    await gone(team);
    expect((await again(team, thread)).sent).toContain("move to oslo");
    expect(filesHolding(join(team.env.DATA_DIR, "workspaces"), "move to oslo")).toHaveLength(1);
  });

  test("a deleted channel takes its threads, files and notes with it", async ({ team }) => {
    await team.start(builtins(team, "files"));
    const [doomed, other] = team.chat.channels;
    const calls = [
      ["files__write_file", { path: "a.md", content: SECRET }],
      ["remember", { note: SECRET }],
    ];
    await ask(team, () => team.mention(SECRET), ...calls);
    await ask(team, () => team.mention("stays here", { channel: other }));
    if (platform === "slack") team.chat.event({ type: "channel_deleted", channel: doomed });
    else team.chat.gateway.dispatch("CHANNEL_DELETE", team.chat.room(doomed).channel);
    await gone(team);
    expect(await storedText(team)).toContain("stays here");
  });

  test("erasing a person reaches their post, and leaves the DM that it went to", async ({ team }) => {
    const { member, colleague } = team.people;
    await team.start(builtins(team, "chat"));
    await ask(team, () => team.dm("my own words", { as: colleague }));
    team.model.script = ({ results }) =>
      results.length ? says("Sent.") : uses(["chat__post", { to: colleague, text: SECRET }]);
    const thread = team.mention(`pass on ${SECRET}`);
    await thread.press("Approve");
    await thread.shows("Sent.");
    await atRest(team);
    await team.stop();
    expect(await threadling(team, "erase", "--yes", "--person", `${platform}:${member}`)).toMatchObject({ code: 0 });
    const stored = await storedText(team);
    expect([SECRET, member, "my own words"].map((part) => stored.includes(part))).toEqual([false, false, true]);
  });

  if (platform === "slack") {
    test("a restore erases again, except what came after the erasure", async ({ team }) => {
      const { colleague } = team.people;
      const run = async (...args) => expect(await threadling(team, ...args)).toMatchObject({ code: 0 });
      const [older, newer] = ["older", "newer"].map((name) => join(team.dir, name));
      await team.spawn().then(async (bot) => {
        const { thread } = await ask(team, () => team.mention(SECRET));
        await ask(team, () => team.mention("rose-1234", { as: colleague }));
        await run("backup", "--to", older);
        team.chat.remove(thread.first);
        await gone(team);
        await run("erase", "--yes", "--person", `slack:${colleague}`);
        await ask(team, () => team.mention("I am back", { as: colleague }));
        await run("backup", "--to", newer);
        await team.kill(bot);
      });
      await run("restore", "--from", newer, "--replace");
      expect(await storedText(team)).toContain("I am back");
      await run("restore", "--from", older, "--replace");
      const file = readFileSync(join(team.env.DATA_DIR, "threadling.db"), "latin1");
      expect([file.includes("is noted"), /tulip|rose-1234/.test(file)]).toEqual([true, false]);
    });
  } else {
    test("a thread's name follows its request, unless someone has renamed it", async ({ team }) => {
      await team.start();
      const [{ thread }, { thread: renamed }] = [
        await ask(team, () => team.mention(`use ${SECRET}`)),
        await ask(team, () => team.mention(SECRET)),
      ];
      const channelOf = ({ spot }) => team.chat.room(spot.thread).channel;
      channelOf(renamed).name = "Our own name";
      team.chat.edit(thread.first, "use the vault", { mention: true });
      team.chat.remove(renamed.first);
      await gone(team);
      expect([thread, renamed].map((one) => channelOf(one).name)).toEqual(["use the vault", "Our own name"]);
    });
  }
});

teamTest("slack")("erasing a person reaches a colleague's forward of their message", async ({ team }) => {
  await team.start();
  const attachments = [{ is_share: true, author_id: team.people.colleague, text: `Log in with ${SECRET}` }];
  await ask(team, () => team.mention("keep my own words", { raw: { attachments } }));
  expect(await storedText(team)).toContain(SECRET);
  const erasure = { kind: "person", platform: "slack", person: team.people.colleague };
  await inStore(team, (db) => eraseAndRecord(db, team.env.DATA_DIR, erasure));
  await gone(team);
  expect(await storedText(team)).toContain("keep my own words");
});
