import { existsSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { copyStore } from "../../../src/store/copy.ts";
import { TABLES } from "../../../src/store/pages.ts";
import { channelWorkspace } from "../../../src/store/place.ts";
import { says, uses } from "../../support/model.ts";
import { atRest, inStore, teamTest } from "../../support/team-test.ts";
import { asked, databaseFor, everyRow, onBothEngines, person, put, seed, siteOn, threadling } from "./harness.ts";

const refused = (words) => ({ code: 1, err: expect.stringContaining(words) });
const DONE = { code: 0, err: "" };

/** A running bot with an open question and a pending approval. Resolves with what settles both. */
async function leaveWaits(team) {
  team.model.script = ({ text, results }) => {
    if (results.length) return says("Settled.");
    return uses(text.includes("ask me") ? ["ask_question", { question: "Which?", options: ["Red"] }] : ["ops__change"]);
  };
  const bot = await team.spawn();
  const waits = { Red: team.mention("ask me \0\ud800"), Approve: team.mention("change it") };
  for (const [label, thread] of Object.entries(waits)) await thread.withButton(label);
  await atRest(team);
  async function settle() {
    await team.spawn();
    for (const [label, thread] of Object.entries(waits)) await thread.press(label).then(() => thread.shows("Settled."));
    expect(team.calls("change")).toHaveLength(1);
    await team.mention("ask me again").withButton("Red");
  }
  return { bot, settle };
}

onBothEngines((engine) => {
  test("the list of tables is the store's", async (context) => {
    const { db } = await siteOn(engine, context);
    const names = (await db.introspection.getTables()).map(({ name }) => name);
    // SQLite keeps its text index in tables, which it fills from `passages`.
    expect(names.filter((name) => !name.startsWith("passage_index")).sort()).toEqual([...TABLES, "format"].sort());
  });

  test("a copy is of one moment, while writes go on", async (context) => {
    const [from, to] = [await siteOn(engine, context), await siteOn("sqlite", context)];
    await seed(from.db, "slack:C1:0", [asked(person("U1"), "first")]);
    const before = await everyRow(from.db);
    const late = () => inStore(from, (db) => seed(db, "slack:C1:1", [asked(person("U1"), "late")]));
    let written;
    const interrupting = {
      transformQuery: ({ node }) => {
        if (node.kind === "InsertQueryNode") written ??= late();
        return node;
      },
      transformResult: async ({ result }) => (written ? written.then(() => result) : result),
    };
    await copyStore(from.store, { ...to.store, db: to.db.withPlugin(interrupting) });
    expect((await everyRow(from.db)).history).toHaveLength(2);
    expect(await everyRow(to.db)).toEqual(before);
  });

  teamTest("slack")("a backup of a running bot is restored, and its waits are settled", async ({ team, skip }) => {
    Object.assign(team.env, await databaseFor(engine, { skip }));
    const { bot, settle } = await leaveWaits(team);
    const room = channelWorkspace(team.env.DATA_DIR, { platform: "slack", channel: team.chat.channels[0] });
    const file = put(join(room, "report.txt"), "as backed up");
    symlinkSync("../outside", join(room, "link"));
    expect(await threadling(team, "backup", "--to", "copy")).toMatchObject(DONE);
    expect(readdirSync(join(team.dir, "copy"))).toEqual(["threadling.db", "workspaces"]);
    expect(statSync(join(team.dir, "copy/threadling.db")).mode & 0o077).toBe(0);
    expect(await threadling(team, "backup", "--to", "copy")).toMatchObject(refused("there already"));
    expect(await threadling(team, "backup", "--to", join(room, "copy"))).toMatchObject(refused("in the workspaces"));

    writeFileSync(file, "changed since");
    const restore = (...more) => threadling(team, "restore", "--from", "copy", ...more);
    expect(await restore("--replace")).toMatchObject(refused("running on"));
    await team.kill(bot);
    if (engine === "postgres") expect(await restore("--replace")).toMatchObject(refused("not empty"));
    Object.assign(team.env, await databaseFor(engine, { skip }));
    expect(await restore()).toMatchObject(refused("--replace"));
    expect(readFileSync(file, "utf8")).toBe("changed since");

    const { out, err } = await restore("--replace");
    const aside = /is now in (.*)\.$/m.exec(out)?.[1];
    expect([err, readFileSync(file, "utf8"), readlinkSync(join(room, "link"))]).toEqual([
      "",
      "as backed up",
      "../outside",
    ]);
    expect(readFileSync(file.replace(team.env.DATA_DIR, aside), "utf8")).toBe("changed since");
    expect(existsSync(join(aside, "threadling.db"))).toBe(engine === "sqlite");
    expect((await inStore(team, everyRow)).cursors.join()).not.toContain("heard:");
    await settle();
  });
});

test("a missing, damaged or newer backup is refused, and the store stays", async (context) => {
  const site = await siteOn("sqlite", context);
  await seed(site.db, "slack:C1:1", [asked(person("U1"), "x".repeat(100_000))]);
  const before = await everyRow(site.db);
  await threadling(site, "backup", "--to", "good");
  const good = readFileSync(join(site.dir, "good/threadling.db"));
  const newer = await siteOn("sqlite", context);
  await sql`insert into format values (999)`.execute(newer.db);

  const restore = (from) => threadling(site, "restore", "--from", from, "--replace");
  for (const [content, words] of [
    ["", "no backup"],
    ["not a database", "damaged"],
    [good.subarray(0, -8192), "damaged"],
  ]) {
    put(join(site.dir, "bad/threadling.db"), content);
    expect(await restore("bad")).toMatchObject(refused(words));
  }
  expect(await restore(newer.dataDir)).toMatchObject(refused("newer Threadling"));
  expect(await inStore(site, everyRow)).toEqual(before);
  expect(readdirSync(site.dataDir).filter((name) => !name.startsWith("threadling.db"))).toEqual([]);
});

test("a backup holds files of any name, and workspaces behind a link are neither entered nor replaced", async (context) => {
  const site = await siteOn("sqlite", context);
  const volume = dirname(put(join(site.dir, "volume/a.txt")));
  const latin1 = (folder) => Buffer.concat([Buffer.from(folder), Buffer.from("/caf\xe9", "latin1")]);
  writeFileSync(latin1(volume), "from an old zip");
  symlinkSync(volume, join(site.dataDir, "workspaces"));

  expect(await threadling(site, "backup", "--to", "volume/in/copy")).toMatchObject(refused("in the workspaces"));
  expect(await threadling(site, "backup", "--to", "copy")).toMatchObject(DONE);
  expect(readFileSync(latin1(join(site.dir, "copy/workspaces")), "utf8")).toBe("from an old zip");
  expect(await threadling(site, "restore", "--from", "copy", "--replace")).toMatchObject(refused("is a link"));
});

teamTest("discord")("a store moves to PostgreSQL whole, and its waits are settled there", async ({ team, skip }) => {
  const postgres = await databaseFor("postgres", { skip });
  const { bot, settle } = await leaveWaits(team);
  expect(await threadling(team, "move")).toMatchObject(refused("DATABASE_URL is not set"));
  const moved = { dir: team.dir, env: { ...team.env, ...postgres } };
  expect(await threadling(moved, "move")).toMatchObject(refused("already running"));
  await team.kill(bot);

  expect(await threadling(moved, "move")).toMatchObject({ ...DONE, out: expect.stringContaining("waits 2") });
  expect(await threadling(moved, "move")).toMatchObject(refused("not empty"));
  expect(await inStore(moved, everyRow)).toEqual(await inStore(team, everyRow));
  team.env = moved.env;
  await settle();
});

test("a move that fails half way leaves PostgreSQL empty", async (context) => {
  const [from, to] = [await siteOn("sqlite", context), await siteOn("postgres", context)];
  await seed(from.db, "slack:C1:1", [asked(person("U1"), "hello")]);
  await sql`insert into credentials values ('owner', 'key', 'value', 'no time')`.execute(from.db);
  await expect(copyStore(from.store, to.store)).rejects.toThrow("bigint");
  expect(Object.values(await everyRow(to.db)).flat()).toEqual([]);
});
