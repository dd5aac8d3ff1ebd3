import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, onTestFinished } from "vitest";
import { appendEntries } from "../../../src/store/history.ts";
import { locationOf, openStore } from "../../../src/store/open.ts";
import { rowsOf, TABLES } from "../../../src/store/pages.ts";
import { putTask } from "../../../src/store/tasks.ts";
import { touchThread } from "../../../src/store/threads.ts";
import { freshDatabase, needPostgres } from "../../support/postgres.ts";
import { BUILT_BOT } from "../../support/team.ts";

export const onBothEngines = (suite) => describe.each(["sqlite", "postgres"])("on %s", suite);

/** Runs the built command in `dir`, with `env`. */
export function threadling({ dir, env }, ...args) {
  const options = { cwd: dir, env: { PATH: process.env.PATH, ...env }, maxBuffer: 2 ** 28 };
  return new Promise((resolve) =>
    execFile(process.execPath, [BUILT_BOT, ...args], options, (error, out, err) =>
      resolve({ code: error?.code ?? 0, out, err }),
    ),
  );
}

export async function databaseFor(engine, context) {
  if (engine === "sqlite") return {};
  needPostgres(context);
  const { url, drop } = await freshDatabase();
  onTestFinished(drop);
  return { DATABASE_URL: url };
}

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), "threadling-data-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A store with no bot on it, for a test to fill. */
export async function siteOn(engine, context) {
  const dir = tempDir();
  const dataDir = join(dir, "data");
  const env = { DATA_DIR: dataDir, ...(await databaseFor(engine, context)) };
  const store = await openStore(locationOf({ dataDir, databaseUrl: env.DATABASE_URL }));
  onTestFinished(store.close);
  return { dir, env, dataDir, store, db: store.db };
}

export const person = (id, name = `name of ${id}`) => ({ id, name, standing: "member", groups: [] });
export const asked = (author, text, more) => ({ kind: "message", author, sent: "", request: true, text, ...more });
export const replied = (text, calls = [], more) => ({
  kind: "reply",
  text,
  calls,
  usage: { input: 90, output: 10 },
  ...more,
});

/** Stores an idle thread, last active `at`, whose tasks act for the author of its first entry. */
export async function seed(db, id, entries = [], { at = Date.now(), from = 0, prompt, ...more } = {}) {
  const [platform, channel, thread] = id.split(":");
  const place = { platform, channel, thread, ...more };
  await db.transaction().execute(async (trx) => {
    await touchThread(trx, { id, place, createdAt: at, title: place.title });
    const task = { task: `task in ${id}`, person: entries[0]?.author?.id };
    await putTask(trx, { id: task.task, thread: id, person: task.person, started_at: Date.now(), outcome: null });
    for (const [seq, entry] of entries.entries()) await appendEntries(trx, id, [{ seq, entry, ...task }]);
    const session = JSON.stringify({ from, agent: { steps: 0 }, grants: [] });
    await trx
      .updateTable("threads")
      .set({ due_at: null, active_at: at, session, prompt: JSON.stringify(prompt) })
      .where("id", "=", id)
      .execute();
    await trx.updateTable("history").set({ at }).where("thread", "=", id).execute();
  });
  return place;
}

export async function everyRow(db) {
  const all = {};
  for (const table of TABLES) {
    const rows = [];
    for await (const row of rowsOf(db, table)) rows.push(JSON.stringify(row));
    all[table] = rows.sort();
  }
  return all;
}

export function put(path, text = "some text") {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

/** The files under a folder whose bytes hold a text. */
export const filesHolding = (folder, text) =>
  readdirSync(folder, { recursive: true }).filter(
    (name) => statSync(join(folder, name)).isFile() && readFileSync(join(folder, name)).includes(text),
  );
