import type { Selectable } from "kysely";
import { prepared } from "../../store/prepared.ts";
import { type Db, parse, type Tables } from "../../store/schema.ts";

/** One version of a playbook. Versions are only ever added: deleting adds one too. */
export interface SavedPlaybook {
  name: string;
  version: number;
  author: string;
  /** Blank once its author is erased. */
  authorName: string;
  at: number;
  description: string;
  body: string;
  deleted?: boolean;
}

const fromRow = ({ channel: _channel, data, ...columns }: Selectable<Tables["playbooks"]>): SavedPlaybook => ({
  ...parse<SavedPlaybook>(data),
  ...columns,
});

/** False when someone else has added a version of that number. */
export async function addVersion(db: Db, channel: string, playbook: SavedPlaybook): Promise<boolean> {
  const { name, version, author, at, ...data } = playbook;
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("playbooks")
    .values({ channel, name, version, author, at, data: JSON.stringify(data) })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}

/** Oldest first. */
export async function versionsOf(db: Db, channel: string, name: string): Promise<SavedPlaybook[]> {
  const query = db.selectFrom("playbooks").selectAll().where("channel", "=", channel).where("name", "=", name);
  return (await query.orderBy("version").execute()).map(fromRow);
}

const newestVersions = prepared((db, channel: string) =>
  db
    .selectFrom("playbooks")
    .selectAll()
    .where("channel", "=", channel)
    .where("version", "=", ({ selectFrom }) =>
      selectFrom("playbooks as other")
        .select(({ fn }) => fn.max("other.version").as("newest"))
        .whereRef("other.channel", "=", "playbooks.channel")
        .whereRef("other.name", "=", "playbooks.name"),
    )
    .orderBy("name"),
);

/** The newest version of each that is not deleted, by name. */
export async function playbooksIn(db: Db, channel: string): Promise<SavedPlaybook[]> {
  const { rows } = await db.executeQuery(newestVersions(db, channel));
  return rows.map(fromRow).filter(({ deleted }) => !deleted);
}
