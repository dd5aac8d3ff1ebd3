import { accessSync, constants, existsSync, mkdtempSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Settings } from "../../config/settings.ts";
import { type Check, fault, faultFrom, ok, warning } from "../../lib/check.ts";
import { inMegabytes, readDisk } from "../../lib/disk.ts";
import { explain } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import { backlogOf } from "../../store/backlog.ts";
import { assertSound } from "../../store/damage.ts";
import { MIGRATIONS, maySetUp } from "../../store/migrations.ts";
import { locationOf, mayExist, nameOf, openAsItIs, type StoreLocation, using } from "../../store/open.ts";
import type { Db } from "../../store/schema.ts";
import { checkHealth } from "./health.ts";

const STUCK_MS = 5 * MINUTE;

/** Only reads, so it works beside `run`, and neither creates nor migrates a store. */
export async function checkStore(settings: Settings): Promise<Check[]> {
  let location: StoreLocation;
  try {
    location = locationOf(settings);
  } catch (error) {
    return [faultFrom("Store", error)];
  }
  const folder = checkFolder(settings.dataDir, location);
  if (mayExist(location)) return [folder, ...(await inspect(location).catch((error) => [faultFrom("Store", error)]))];
  return folder.status !== "fault" ? [folder, ok("Store", "There is none yet. The first start creates it.")] : [folder];
}

/** Tries a write, which also finds a full or read-only disk. */
function checkFolder(dataDir: string, location: StoreLocation): Check {
  let nearest = dataDir;
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  try {
    rmdirSync(mkdtempSync(join(nearest, ".threadling-")));
    if ("file" in location && existsSync(location.file)) accessSync(location.file, constants.W_OK);
    const { free, reserve } = readDisk(nearest);
    if (free >= 2 * reserve) return ok("Data folder", `${dataDir} can be written.`);
    const state = `The disk of ${dataDir} has ${inMegabytes(free)} free, and the store's reserve is ${inMegabytes(reserve)}.`;
    const remedy = "Make room on it, set `limits.retentionDays`, or say `disk` in a channel to delete its files.";
    return free < reserve
      ? fault("Data folder", `${state} Tools can write no files.`, remedy)
      : warning("Data folder", `${state} Tools will soon be unable to write files.`, remedy);
  } catch (error) {
    const remedy = "Set DATA_DIR to a folder that this user can write, with its files, on a disk that has room.";
    return fault("Data folder", `${dataDir} cannot be written: ${explain(error)}.`, remedy);
  }
}

const inspect = (location: StoreLocation): Promise<Check[]> =>
  using(openAsItIs(location), async ({ db, engine, format }) => {
    if (engine === "postgres" && !(await maySetUp(db))) {
      const remedy = "Make it the database's owner, or grant it CREATE on the database and on its schema.";
      return [fault("Store", "The role in DATABASE_URL may not create tables and a schema.", remedy)];
    }
    if ("file" in location) await assertSound(location.file);
    const state = `${nameOf(location)} ${format ? `has format ${format}` : "is empty"}.`;
    if (format < MIGRATIONS.length) return [ok("Store", `${state} The next start brings it up to date.`)];
    return [ok("Store", state), ...(await checkOutbox(db)), ...(await checkHealth(db))];
  });

async function checkOutbox(db: Db): Promise<Check[]> {
  const { undeliverable, oldestPending } = await backlogOf(db);
  const waited = Date.now() - (oldestPending ?? Date.now());
  const checks: Check[] = [];
  if (undeliverable) {
    const remedy = "The log gives each cause. Usually the channel is gone, or the bot was removed from it.";
    checks.push(warning("Outbox", `Messages that could not be delivered: ${undeliverable}.`, remedy));
  }
  if (waited > STUCK_MS) {
    const detail = `A message has waited ${Math.floor(waited / MINUTE)} minutes to be sent.`;
    checks.push(warning("Outbox", detail, "Start the bot. If it is running, its log gives the cause."));
  }
  return checks;
}
