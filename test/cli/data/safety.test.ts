import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { checkStore } from "../../../src/cli/doctor/store.ts";
import { healthRoutes } from "../../../src/http/health.ts";
import { damageOf } from "../../../src/store/damage.ts";
import { locationOf, openAsItIs, openStore, sqliteIn, using } from "../../../src/store/open.ts";
import { until } from "../../support/until.ts";
import {
  asked,
  databaseFor,
  everyRow,
  onBothEngines,
  person,
  put,
  seed,
  siteOn,
  tempDir,
  threadling,
} from "./harness.ts";

const refused = (words) => ({ code: 1, err: expect.stringContaining(words) });
const DONE = { code: 0, err: "" };
const tablesAt = (url) =>
  using(openAsItIs({ url }), async ({ db }) => (await db.introspection.getTables()).map(({ name }) => name));

/** A stopped bot's folder, whose one thread and one file both hold `word`. */
async function stoppedSite(word, context) {
  const site = await siteOn("sqlite", context);
  await seed(site.db, "slack:C1:1", [asked(person("U1"), word)]);
  put(join(site.dataDir, "workspaces/file.txt"), word);
  await site.store.close();
  return site;
}

/** A copy of the store's file alone, with the page that holds `word` overwritten. */
function damagedCopy({ dataDir }, word) {
  const bytes = readFileSync(sqliteIn(dataDir).file);
  for (let at = bytes.indexOf(word); at >= 0; at = bytes.indexOf(word))
    bytes.fill(0xa5, at - (at % 4096), at - (at % 4096) + 4096);
  const dir = join(tempDir(), "a #?% é");
  return { dir, env: { DATA_DIR: dir }, file: put(sqliteIn(dir).file, bytes) };
}

async function readiness(db) {
  const answer = {};
  const response = {
    writeHead: (status) => Object.assign(answer, { status }) && response,
    end: (body) => Object.assign(answer, { body }),
  };
  await healthRoutes(db, [], [])[1].handle({}, response);
  return answer;
}

test("after a clean stop the file alone holds everything", async (context) => {
  const site = await stoppedSite("remembered", context);
  const alone = sqliteIn(tempDir());
  copyFileSync(sqliteIn(site.dataDir).file, alone.file);
  expect((await using(openAsItIs(alone), ({ db }) => everyRow(db))).history.join()).toContain("remembered");
});

test.for(["a query", "the background check"])("damage that %s finds fails /readyz", async (finder, context) => {
  const { file } = damagedCopy(await stoppedSite("remembered", context), "remembered");
  const { db, close } = await openStore({ file }, { hold: finder !== "a query" });
  onTestFinished(close);
  if (finder === "a query") await expect(everyRow(db)).rejects.toThrow();
  else await until("the check", () => damageOf(db));
  expect(await readiness(db)).toEqual({ status: 503, body: expect.stringMatching(/is damaged.*threadling restore/) });
});

test("commands name damage and its remedy", async (context) => {
  const site = damagedCopy(await stoppedSite("remembered", context), "remembered");
  expect(await threadling(site, "audit")).toMatchObject(refused("threadling restore"));
  expect(JSON.stringify(await checkStore({ dataDir: site.dir }))).toMatch(/is damaged.*threadling restore/);
});

test("data commands need only the store's settings", async (context) => {
  const site = await stoppedSite("remembered", context);
  put(join(site.dir, "agent.json"), '{ "model": 3, "apiKey": "$UNSET", "servers": [');
  put(join(site.dir, ".env"), "PORT=none\nSLACK_APP_TOKEN=half#way\n");
  expect(await threadling(site, "backup", "--to", "copy")).toMatchObject(DONE);
  expect(await threadling(site, "restore", "--from", "copy", "--replace")).toMatchObject(DONE);
  expect(await threadling(site, "audit")).toMatchObject({ ...DONE, out: expect.stringContaining("remembered") });
  expect(await threadling(site, "erase", "--purge")).toMatchObject(DONE);
  put(join(site.dir, ".env"), "DATABASE_URL=mysql://wrong");
  expect(await threadling(site, "audit")).toMatchObject(refused("DATABASE_URL is not a PostgreSQL address"));
});

test("a refused move or restore migrates nothing, and a move leaves an older store as it is", async (context) => {
  const dir = tempDir();
  const { file } = sqliteIn(join(dir, "data"));
  await (await openStore({ file }, { format: 1 })).close();
  const before = readFileSync(file).toString("base64");
  const site = { dir, env: await databaseFor("postgres", context) };
  const url = site.env.DATABASE_URL;
  const run = (query) => using(openAsItIs({ url }), ({ db }) => query.execute(db));

  await run(sql`create table tasks (name text)`);
  expect(await threadling(site, "move")).toMatchObject(refused("another program's table tasks"));
  expect(await threadling(site, "restore", "--from", "data")).toMatchObject(refused("not empty"));
  expect(await tablesAt(url)).toEqual(["tasks"]);
  await run(sql`drop table tasks`);
  expect(await threadling(site, "move")).toMatchObject(DONE);
  expect(readFileSync(file).toString("base64")).toBe(before);
});

/** Kills the process before or after its nth rename. */
const killer = (step) => `
  const fs = require("node:fs/promises");
  const { rename } = fs;
  let steps = 0;
  const step = () => ++steps === ${step} && process.kill(process.pid, "SIGKILL");
  fs.rename = async (...paths) => (step(), await rename(...paths), step());
  require("node:module").syncBuiltinESMExports();`;

onBothEngines((engine) => {
  const steps = engine === "sqlite" ? [1, 2, 4, 6, 8, 13, 15] : [1, 2, 3, 4, 6];
  test.for(steps)("a restore that is killed at step %i is undone or finished by the next", async (step, context) => {
    const [backup, site] = [await stoppedSite("newer", context), await stoppedSite("older", context)];
    Object.assign(site.env, await databaseFor(engine, context));
    const preload = join(site.dir, "killer.cjs");
    writeFileSync(preload, killer(step));
    const args = ["restore", "--from", backup.dataDir, "--replace"];
    const killed = await threadling({ ...site, env: { ...site.env, NODE_OPTIONS: `--require ${preload}` } }, ...args);
    expect(killed).toMatchObject({ out: "", err: "" });

    const locate = () => locationOf({ dataDir: site.dataDir, databaseUrl: site.env.DATABASE_URL });
    const fileIn = (folder) => readFileSync(join(folder, "workspaces/file.txt"), "utf8");
    const historyAt = (location) => using(openAsItIs(location), async ({ db }) => (await everyRow(db)).history.join());
    if (step === 1) expect(fileIn(site.dataDir)).toBe("older");
    else expect(locate).toThrow("has not finished");

    const { out, err } = await threadling(site, ...args);
    const aside = /is now in (.*)\.$/m.exec(out)?.[1];
    expect([err, fileIn(site.dataDir), fileIn(aside)]).toEqual(["", "newer", "older"]);
    expect(await historyAt(locate())).toContain("newer");
    expect(await historyAt(sqliteIn(engine === "sqlite" ? aside : site.dataDir))).toContain("older");
    expect(existsSync(join(site.dataDir, "restoring-backup"))).toBe(false);
  });
});
