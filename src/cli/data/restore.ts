import { existsSync } from "node:fs";
import { copyFile, lstat, mkdir, readFile, rename, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { StoreSettings } from "../../config/deployment.ts";
import { storeSettingsIn } from "../../config/index.ts";
import { languageAt } from "../../config/languages.ts";
import { explain, hasCode, ThreadlingError } from "../../lib/errors.ts";
import { removeFiles } from "../../lib/files.ts";
import { randomId } from "../../lib/ids.ts";
import { ENGLISH, type LanguageAt } from "../../lib/language.ts";
import { resolvePath } from "../../lib/text-file.ts";
import { assertVacant, copyToPostgres } from "../../store/copy.ts";
import { ERASURES, eraseAgain } from "../../store/erase/record.ts";
import { SQLITE_FILE, sqliteIn, UNFINISHED_RESTORE, using } from "../../store/open.ts";
import { WORKSPACES } from "../../store/place.ts";
import { holdSqlite } from "../../store/sqlite.ts";
import { sealSqlite } from "../../store/sqlite-file.ts";
import { copyTree, isEmpty } from "./files.ts";
import { holdRestored } from "./hold.ts";
import { openCopy, stagingIn } from "./staging.ts";

/** Kept with the staged backup, for whichever process finishes the restore. */
interface Plan {
  from: string;
  files: number;
  /** How many erasures and deletions were applied again. */
  erased: number;
  /** The threads that wait for a person. */
  held: string[];
  /** The folder in DATA_DIR for what is replaced. */
  aside: string;
}

const UNKNOWN = `The bot cannot know what happened after the backup:
- Tools may have run, and \`audit\` and the budgets do not count them.
- Messages are not caught up on, and edits are not applied. Deletions and erasures are, if DATA_DIR has kept ${ERASURES}.
- Schedules skip the times that have passed. One that runs once, and was due, is paused.
- Notes, schedules and sign-ins are as they were, also those that were removed since.
- A webhook delivery that is sent again starts a new task.`;

const PLAN_FILE = "plan.json";
const STORE_FILES = [SQLITE_FILE, `${SQLITE_FILE}-wal`, `${SQLITE_FILE}-shm`];

/**
 * Stages and checks a copy of the backup, and then commits to it with one rename. Before that rename, nothing in use
 * has changed. After it, nothing opens the store until `finish` has ended. The replaced data is kept.
 */
export async function restore(folder: string | undefined, options: { from: string; replace?: boolean }): Promise<void> {
  const settings = storeSettingsIn(folder);
  const { dataDir, databaseUrl: url } = settings;
  const from = resolvePath(process.cwd(), options.from);
  // An empty file would open as an empty store.
  if (
    !existsSync(join(dataDir, UNFINISHED_RESTORE)) &&
    !(await stat(sqliteIn(from).file).catch(() => undefined))?.size
  ) {
    const remedy = `Name a folder that \`threadling backup\` wrote to the end. It holds ${SQLITE_FILE}.`;
    throw new ThreadlingError("restore", `There is no backup in ${from}.`, remedy);
  }

  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await assertMovable(dataDir);
  const release = url ? undefined : holdSqlite(sqliteIn(dataDir).file);
  try {
    if ((await resume(settings))?.from === from) return;
    if (url) await assertVacant(url);
    if (!options.replace) await assertNothingInTheWay(settings);
    await begin(settings, from, await languagesOf(folder));
    await finish(settings);
  } finally {
    await removeFiles(stagingIn(dataDir)).finally(release);
  }
}

/** A restore must work whatever is wrong with the other settings, and its cards are then in English. */
async function languagesOf(folder: string | undefined): Promise<LanguageAt> {
  const { settingsIn } = await import("../../loader/settings.ts");
  try {
    const settings = settingsIn(folder);
    return (place) => languageAt(settings, place);
  } catch {
    return () => ENGLISH;
  }
}

/** Finishes an interrupted restore. One that had not filled PostgreSQL yet changed nothing, and is discarded. */
async function resume(settings: StoreSettings): Promise<Plan | undefined> {
  const { dataDir, databaseUrl: url } = settings;
  if (!existsSync(join(dataDir, UNFINISHED_RESTORE))) return undefined;
  if (!url || (await holdsRows(url))) return finish(settings);
  await discardUnfinished(dataDir);
  return undefined;
}

const holdsRows = (url: string): Promise<boolean> =>
  assertVacant(url).then(
    () => false,
    (error: unknown) => hasCode(error, "not-empty") || Promise.reject(error),
  );

async function begin(
  { dataDir, databaseUrl: url }: StoreSettings,
  from: string,
  languageAt: LanguageAt,
): Promise<void> {
  const staging = stagingIn(dataDir);
  const staged = await stage(from, dataDir, languageAt);
  const plan: Plan = { from, ...staged, aside: `replaced-${new Date().toISOString().slice(0, 10)}-${randomId()}` };
  await writeFile(join(staging, PLAN_FILE), JSON.stringify(plan));
  const commit = (): Promise<void> => rename(staging, join(dataDir, UNFINISHED_RESTORE));
  await (url ? copyToPostgres(sqliteIn(staging).file, url, commit) : commit());
}

/** Moves what is staged into place. It can be cut short anywhere, and run again. */
async function finish({ dataDir, databaseUrl: url }: StoreSettings): Promise<Plan> {
  const staged = join(dataDir, UNFINISHED_RESTORE);
  const plan: Plan = JSON.parse(await readFile(join(staged, PLAN_FILE), "utf8"));
  const aside = join(dataDir, plan.aside);
  async function moveIn(name: string, replaced: string[]): Promise<void> {
    if (!existsSync(join(staged, name))) return;
    for (const old of replaced.filter((old) => existsSync(join(dataDir, old)))) {
      await mkdir(aside, { recursive: true, mode: 0o700 });
      await rename(join(dataDir, old), join(aside, old));
    }
    await rename(join(staged, name), join(dataDir, name));
  }
  await moveIn(WORKSPACES, (await isEmpty(join(dataDir, WORKSPACES))) ? [] : [WORKSPACES]);
  await moveIn(ERASURES, []);
  if (!url) await moveIn(SQLITE_FILE, STORE_FILES);
  await discardUnfinished(dataDir);
  if (existsSync(aside)) console.log(`What was there is now in ${aside}.`);
  console.log(`Restored the store from ${plan.from}. Files: ${plan.files}.`);
  if (plan.erased) console.log(`Erasures and deletions that were applied again: ${plan.erased}.`);
  console.log(UNKNOWN);
  if (plan.held.length)
    console.log(["These threads had work open, and now wait for a person:", ...plan.held].join("\n- "));
  return plan;
}

/** Renames the folder for later deletion, so that it never exists without its plan file. */
async function discardUnfinished(dataDir: string): Promise<void> {
  await removeFiles(stagingIn(dataDir));
  await rename(join(dataDir, UNFINISHED_RESTORE), stagingIn(dataDir));
}

async function assertNothingInTheWay({ dataDir, databaseUrl: url }: StoreSettings): Promise<void> {
  const inTheWay = url ? [] : STORE_FILES.filter((name) => existsSync(join(dataDir, name)));
  if (!(await isEmpty(join(dataDir, WORKSPACES)))) inTheWay.push(WORKSPACES);
  if (!inTheWay.length) return;
  const remedy = "Add --replace to set that aside, or restore into another DATA_DIR. Nothing was changed.";
  throw new ThreadlingError("not-empty", `${dataDir} already holds ${inTheWay.join(", ")}.`, remedy);
}

/** The workspaces are swapped by renaming, which would take them off a volume of their own. */
async function assertMovable(dataDir: string): Promise<void> {
  const folder = join(dataDir, WORKSPACES);
  const own = await lstat(folder).catch(() => undefined);
  if (!own || (!own.isSymbolicLink() && own.dev === (await stat(dataDir)).dev)) return;
  const remedy =
    "Restore into another DATA_DIR and copy from there, or put all of DATA_DIR on that volume. Nothing was changed.";
  throw new ThreadlingError("restore", `${folder} is a link or a volume of its own.`, remedy);
}

function stage(
  from: string,
  dataDir: string,
  languageAt: LanguageAt,
): Promise<Pick<Plan, "files" | "erased" | "held">> {
  const staging = stagingIn(dataDir);
  return using(openCopy(from, staging), async ({ db }) => {
    await mkdir(join(staging, WORKSPACES));
    const files = await copyTree(join(from, WORKSPACES), join(staging, WORKSPACES));
    // The record in DATA_DIR is the newer one, and stays. On a new machine, the backup's takes its place.
    const record = existsSync(join(dataDir, ERASURES)) ? dataDir : from;
    if (record === from && existsSync(join(from, ERASURES)))
      await copyFile(join(from, ERASURES), join(staging, ERASURES));
    const erased = await eraseAgain(db, { record, files: staging });
    const held = await holdRestored(db, languageAt);
    await sealSqlite(db);
    return { files, erased, held };
  }).catch((error: Error) => {
    if (hasCode(error, "store-newer")) throw error;
    const remedy = "Use another backup, or make room on DATA_DIR's disk if it is full. Nothing was changed.";
    const cause = hasCode(error, "no-store") ? "it holds no Threadling store" : explain(error.cause ?? error);
    throw new ThreadlingError("restore", `The backup in ${from} is damaged or cannot be copied: ${cause}.`, remedy);
  });
}
