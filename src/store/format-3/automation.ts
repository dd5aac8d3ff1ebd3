// Moves the schedules, the pauses of watches and webhooks, and the watches' marks and counts into collections.
import { type Insertable, sql } from "kysely";
import { idFrom } from "../../lib/ids.ts";
import { DAY } from "../../lib/limits.ts";
import { encodeKey } from "../collections.ts";
import { readPages } from "../pages.ts";
import { type Db, parse, type Tables } from "../schema.ts";

/** The old tables, as in format 2. */
interface Format2 {
  schedules: { id: string; channel: string; owner: string | null; next_at: number | null; data: string };
  storage: { id: string; data: string };
  seen: { id: string; at: number; person: string | null };
}

type NewRow = Omit<Insertable<Tables["collections"]>, "version">;

/** How long format 2 kept a row of `seen`. */
const SEEN_MS = 7 * DAY;

export async function moveAutomation(trx: Db): Promise<void> {
  await move(trx, "schedules", "", ({ id, channel, owner, next_at, data }) => {
    const schedule = parse<{ place: { platform: string } }>(data);
    return {
      collection: "builtin/schedules",
      key: id,
      // A title may repeat a person's words, and `erase` no longer looks inside a schedule.
      data: JSON.stringify({ ...schedule, place: { ...schedule.place, title: undefined } }),
      owner: owner === null ? null : `${schedule.place.platform}:${encodeKey(owner)}`,
      channel: encodeKey(channel),
      due_at: next_at,
    };
  });

  // The id in `storage` is the JSON of [name, key]. A user's plug-in may have other keys under the same names.
  const keyIn = (id: string): string => parse<[string, string]>(id)[1];
  for (const kind of ["watch", "webhook"]) {
    await move(trx, "storage", `["paused","${kind}:`, ({ id, data }) => ({
      collection: "builtin/paused",
      key: keyIn(id),
      data,
    }));
  }
  await move(trx, "storage", '["watches","skipped:watch:', ({ id, data }) => ({
    collection: "builtin/watch-notices",
    key: keyIn(id).slice("skipped:watch:".length),
    data,
  }));

  await move(trx, "seen", "watched:", ({ id, at, person }) => ({
    collection: "builtin/watch-marks",
    key: id.slice("watched:".length),
    data: JSON.stringify({ skippedBy: person?.slice("skipped:watch:".length) }),
    due_at: person === null ? null : at,
    expires_at: at + SEEN_MS,
  }));
  await move(trx, "seen", "counted:watched:", ({ id, at, person }) => {
    const watch = idFrom(person?.slice("counted:watch:".length) ?? "");
    return {
      collection: "builtin/watch-rates",
      key: `${watch}:${String(at).padStart(15, "0")}:${id.slice("counted:watched:".length)}`,
      data: '""',
      expires_at: at + SEEN_MS,
    };
  });
}

/** Moves the rows whose id begins with `prefix`. It does not use LIKE, which ignores letter case on SQLite. */
async function move<Table extends keyof Format2>(
  trx: Db,
  table: Table,
  prefix: string,
  convert: (row: Format2[Table]) => NewRow,
): Promise<void> {
  const matching = sql<boolean>`substr(id, 1, ${sql.lit(prefix.length)}) = ${prefix}`;
  for await (const rows of readPages<Format2[Table]>(trx, { table, key: ["id"], bulk: "id" }, matching)) {
    const values = rows.map(convert).map((row) => ({ ...row, key: encodeKey(row.key), version: 1 }));
    await trx.insertInto("collections").values(values).execute();
  }
  await sql`delete from ${sql.table(table)} where ${matching}`.execute(trx);
}
