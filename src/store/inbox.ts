import type { Input } from "./records.ts";
import { type Db, parse } from "./schema.ts";

export type Unread = Input & { id: number };

export const kindOf = (input: Input): string => (input.kind === "message" && !input.request ? "context" : input.kind);

export async function addInput(db: Db, thread: string, input: Input): Promise<void> {
  await db
    .insertInto("inbox")
    .values({ thread, kind: kindOf(input), data: JSON.stringify(input) })
    .execute();
}

export async function unreadInputs(db: Db, thread: string): Promise<Unread[]> {
  const rows = await db.selectFrom("inbox").select(["id", "data"]).where("thread", "=", thread).orderBy("id").execute();
  return rows.map(({ id, data }) => ({ ...parse<Input>(data), id }));
}

export async function unreadKinds(db: Db, thread: string): Promise<string[]> {
  const rows = await db.selectFrom("inbox").select("kind").where("thread", "=", thread).execute();
  return rows.map((row) => row.kind);
}

export async function removeInput(db: Db, id: number): Promise<void> {
  await db.deleteFrom("inbox").where("id", "=", id).execute();
}
