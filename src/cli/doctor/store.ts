import { accessSync, constants, existsSync, mkdtempSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Kysely } from "kysely";
import { type Check, fault, ok, warning } from "../../core/check.ts";
import { BotError, explain } from "../../core/errors.ts";
import { MINUTE } from "../../core/limits.ts";
import type { Settings } from "../../core/settings.ts";
import { backlogOf } from "../../store/backlog.ts";
import { formatOf, MIGRATIONS } from "../../store/migrations.ts";
import { locationOf, type StoreLocation } from "../../store/open.ts";
import type { Db, Tables } from "../../store/schema.ts";

const STUCK_MS = 5 * MINUTE;

/** Only reads, so it works beside `run`, and neither creates nor migrates a store. */
export async function checkStore(settings: Settings): Promise<Check[]> {
  const location = locationOf(settings);
  const folder = checkFolder(settings.dataDir, location);
  if ("file" in location && !existsSync(location.file)) {
    return folder.status === "ok" ? [folder, ok("Store", "There is none yet. The first start creates it.")] : [folder];
  }
  try {
    return [folder, ...(await inspect(location))];
  } catch (error) {
    if (error instanceof BotError) return [folder, fault("Store", error.message, error.remedy)];
    const remedy =
      "url" in location
        ? "Check DATABASE_URL, and that the server runs."
        : "Check the file's permissions. If it is damaged, restore a backup.";
    return [folder, fault("Store", `${nameOf(location)} cannot be read: ${explain(error)}.`, remedy)];
  }
}

const nameOf = (location: StoreLocation): string => ("url" in location ? "PostgreSQL" : location.file);

/** Tries a write, which also finds a full or read-only disk. */
function checkFolder(dataDir: string, location: StoreLocation): Check {
  let nearest = dataDir;
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  try {
    rmdirSync(mkdtempSync(join(nearest, ".threadling-")));
    if ("file" in location && existsSync(location.file)) accessSync(location.file, constants.W_OK);
    return ok("Data folder", `${dataDir} can be written.`);
  } catch (error) {
    const remedy = "Set DATA_DIR to a folder that this user can write, with its files, on a disk that has room.";
    return fault("Data folder", `${dataDir} cannot be written: ${explain(error)}.`, remedy);
  }
}

async function inspect(location: StoreLocation): Promise<Check[]> {
  const dialect =
    "url" in location
      ? (await import("../../store/postgres.ts")).postgresDialect(location.url)
      : (await import("../../store/sqlite.ts")).sqliteDialect(location.file);
  const db = new Kysely<Tables>({ dialect });
  try {
    const format = await formatOf(db, "url" in location ? "postgres" : "sqlite");
    const state = `${nameOf(location)} ${format ? `has format ${format}` : "is empty"}.`;
    if (format < MIGRATIONS.length) return [ok("Store", `${state} The next start brings it up to date.`)];
    return [ok("Store", state), ...(await checkOutbox(db))];
  } finally {
    await db.destroy();
  }
}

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
