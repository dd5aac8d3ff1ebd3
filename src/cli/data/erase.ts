import { readdir } from "node:fs/promises";
import { storeSettingsIn } from "../../config/index.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { eraseAndRecord } from "../../store/erase/record.ts";
import { findTraces } from "../../store/erase/traces.ts";
import type { Engine } from "../../store/migrations.ts";
import { SQLITE_FILE } from "../../store/open.ts";
import type { Db } from "../../store/schema.ts";
import { purgeSqlite } from "../../store/sqlite-file.ts";
import { hasThreadsOn } from "../../store/threads.ts";
import { plain } from "./output.ts";
import { revokeSignIns } from "./sign-ins.ts";
import { findThread, withStore } from "./store.ts";

interface Options {
  thread?: string;
  person?: string;
  purge?: boolean;
  yes?: boolean;
}

interface Plan {
  what: string;
  /** Printed in place of the success message when nothing was found. `run` is still called, to clear stored prompts. */
  nothing?: string;
  /** What the erasure leaves, beside `OUTSIDE`. */
  stays: string;
  /** Revokes sign-ins, before `run` deletes their tokens. Resolves with lines to print. */
  revoke?(): Promise<string[]>;
  run(): Promise<void>;
}

const OUTSIDE = "messages in the chat itself, backups, logs, and what the model's provider and tool servers keep";

export async function erase(folder: string | undefined, { thread, person, purge, yes }: Options): Promise<void> {
  if (!thread && !person && !purge) {
    throw new ThreadlingError("usage", "Nothing to erase was named.", "Give --thread ID or --person PLATFORM:ID.");
  }
  const settings = storeSettingsIn(folder);
  await withStore(settings, async ({ db, engine }) => {
    const plan = thread
      ? await planForThread(db, settings.dataDir, thread.trim())
      : person && (await planForPerson(db, settings.dataDir, person.trim(), folder));
    if (plan) {
      if (!yes && !(await confirmed(plan.what))) return console.log("Nothing was erased.");
      const revocations = (await plan.revoke?.()) ?? [];
      await plan.run();
      console.log(plan.nothing ?? `Erased ${plan.what}.\nNot erased: ${plan.stays}; ${OUTSIDE}.`);
      for (const line of revocations) console.log(line);
    }
    const copies = await copiesIn(settings.dataDir, engine);
    if (copies.length) console.log(`Also not erased, in ${settings.dataDir}: ${plain(copies.join(", "))}.`);
    if (engine === "postgres") return console.log("PostgreSQL keeps deleted rows on disk until it reuses their space.");
    await purgeSqlite(db);
    console.log("The SQLite file holds no deleted text.");
  });
}

/** Whole stores that `restore` or `move` left behind. */
async function copiesIn(dataDir: string, engine: Engine): Promise<string[]> {
  const names = await readdir(dataDir).catch(() => []);
  return names.filter((name) => /^(replaced|restoring)-/.test(name) || (engine === "postgres" && name === SQLITE_FILE));
}

async function planForThread(db: Db, dataDir: string, name: string): Promise<Plan> {
  const thread = await findThread(db, name);
  return {
    what: `the thread ${plain(thread.id)}, with its history and its own files`,
    stays: "the channel's files, notes and schedules, which lose only the words of its messages",
    run: () => eraseAndRecord(db, dataDir, { kind: "thread", thread: thread.id }),
  };
}

async function planForPerson(db: Db, dataDir: string, name: string, folder?: string): Promise<Plan> {
  const [, given = "", typed = ""] = /^([a-z][a-z\d-]*):(\S+)$/i.exec(name) ?? [];
  const platform = given.toLowerCase();
  // Slack's ids are in capitals.
  const id = platform === "slack" ? typed.toUpperCase() : typed;
  if (!id || !(["slack", "discord"].includes(platform) || (await hasThreadsOn(db, platform)))) {
    const remedy = "Write the platform and its id for them, as `threadling audit` does: slack:U012AB3CD.";
    throw new ThreadlingError("usage", `${plain(name)} does not name a person.`, remedy);
  }
  const { names, shared, direct, rows } = await findTraces(db, platform, id);
  const found = Object.entries({ threads: shared.length, "DM threads": direct.length, ...rows });
  const known = names.length ? ` (${plain(names.join(", "))})` : "";
  return {
    nothing: found.every(([, count]) => !count)
      ? `No thread or record names ${platform}:${id}. \`threadling audit\` shows people's ids.`
      : undefined,
    what: `the data of ${platform}:${id}${known}. Found in ${found.map(([kind, count]) => `${plain(kind)}: ${count}`).join(", ")}`,
    stays: "what others wrote about them, paraphrases, and pictures or other encodings of their words",
    revoke: () => revokeSignIns(db, folder, `${platform}:${id}`),
    run: () => eraseAndRecord(db, dataDir, { kind: "person", platform, person: id }),
  };
}

async function confirmed(what: string): Promise<boolean> {
  const message = `This erases ${what}. It cannot be undone.`;
  if (!process.stdin.isTTY)
    throw new ThreadlingError("unconfirmed", message, "Nothing was erased: add --yes to go ahead.");
  const { confirm } = await import("@clack/prompts");
  return (await confirm({ message: `${message} Go ahead?`, initialValue: false })) === true;
}
