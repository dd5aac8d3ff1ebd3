// Copies the notes, playbooks and time zones of format 2 into collections.
// It spells out both stored shapes and imports no plug-in, so that it never has to change.
import { type Insertable, sql } from "kysely";
import { idFrom } from "../../lib/ids.ts";
import { encodeKey } from "../collections.ts";
import { readPages } from "../pages.ts";
import { type Db, parse, type Tables } from "../schema.ts";

type NewRow = Omit<Insertable<Tables["collections"]>, "version">;
/** `channel` is `PLATFORM:CHANNEL` or, for a personal note, `PLATFORM:person:ID`. */
type OldRow = { channel: string; author: string; at: number; data: string };
type OldNote = OldRow & { id: string };
type OldPlaybook = OldRow & { name: string; version: number };
type OldValue = { id: string; person: string | null; data: string };

/** The `author` of a playbook's version after `erase`. */
const ERASED = "erased";
const ZONE_PREFIX = '["timezones",';
/** Not `like`, which ignores case on SQLite. */
const IS_ZONE = sql<boolean>`substr(id, 1, ${sql.lit(ZONE_PREFIX.length)}) = ${ZONE_PREFIX}`;

export async function moveNotesAndPlaybooks(trx: Db): Promise<void> {
  async function copy<Old extends object>(
    table: string,
    key: (keyof Old & string)[],
    convert: (row: Old) => NewRow[],
    where = sql<boolean>`1 = 1`,
  ): Promise<void> {
    for await (const rows of readPages<Old>(trx, { table, key, bulk: "data" }, where)) {
      const values = rows.flatMap(convert).map((row) => ({ ...row, version: 1 }));
      // Versions with the same body share its row.
      await trx
        .insertInto("collections")
        .values(values)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }

  await copy("notes", ["id"], convertNote);
  await copy("playbooks", ["channel", "name", "version"], convertPlaybook);
  await copy("storage", ["id"], convertZone, IS_ZONE);
  await sql`delete from storage where ${IS_ZONE}`.execute(trx);
}

const personLabel = ({ channel, author }: OldRow): string => `${channel.split(":")[0]}:${author}`;

function convertNote(row: OldNote): NewRow[] {
  const { id, channel, author, at } = row;
  const { text, authorName } = parse<{ text: string; authorName: string }>(row.data);
  const isPersonal = channel === `${channel.split(":")[0]}:person:${author}`;
  return [
    {
      collection: "builtin/notes",
      key: `${idFrom(channel)}:${id}`,
      data: JSON.stringify({ id, text, at, authorName }),
      // A schedule or webhook from the settings wrote with an empty `author`.
      owner: author ? personLabel(row) : null,
      channel: isPersonal ? null : channel,
    },
  ];
}

function convertPlaybook(row: OldPlaybook): NewRow[] {
  const { channel, name, version, at } = row;
  const { authorName, description, body, deleted } = parse<{
    authorName: string;
    description: string;
    body: string;
    deleted?: boolean;
  }>(row.data);
  const bodyKey = idFrom(channel, body);
  const isErased = row.author === ERASED;
  return [
    { collection: "builtin/playbook-bodies", key: bodyKey, data: JSON.stringify(body), channel },
    {
      collection: "builtin/playbooks",
      key: idFrom(channel, name, version),
      data: JSON.stringify({ name, description, deleted, version, at, bodyKey }),
      author: isErased ? null : personLabel(row),
      author_name: isErased ? null : JSON.stringify(authorName),
      channel,
    },
  ];
}

const convertZone = ({ id, person, data }: OldValue): NewRow[] => [
  { collection: "builtin/timezones", key: encodeKey(parse<[string, string]>(id)[1]), data, owner: person },
];
