// What users' plug-ins kept through `Host.storage` becomes their collections. The built-ins' rows have been taken by now.
import { sql } from "kysely";
import { encodeKey } from "../collections.ts";
import { readPages } from "../pages.ts";
import type { Db } from "../schema.ts";

/** `id` is the JSON of `[name, key]`. */
type Stored = { id: string; person: string | null; data: string };

export async function moveStorage(trx: Db): Promise<void> {
  for await (const page of readPages<Stored>(trx, { table: "storage", key: ["id"], bulk: "data" })) {
    const rows = page.map(({ id, person, data }) => {
      const [name, key]: [string, string] = JSON.parse(id);
      return sql`(${encodeKey(`local/${name}`)}, ${encodeKey(key)}, 1, ${data}, ${person && encodeKey(person)})`;
    });
    await sql`insert into collections (collection, key, version, data, owner) values ${sql.join(rows)}`.execute(trx);
  }
}
