// Nothing records which files a shell command opened. What it printed or wrote may have a removed text's words from
// elsewhere, so it loses only those that nothing else explains.
import { join } from "node:path";
import { workspaceOfAnyFile } from "../../agent/sources.ts";
import { versionsUnder } from "../../lib/file-versions.ts";
import { WORKSPACES } from "../place.ts";
import type { Db } from "../schema.ts";
import { type Holder, textsIn } from "./holders.ts";
import type { Wording } from "./wording.ts";

/** A count, an amount or a date is in two outputs by chance too often. */
const isShortNumber = (piece: string): boolean => /^\d{0,11}$/.test(piece.replaceAll(" ", ""));

/**
 * Finds the pieces that the `suspects` can only have from the removed text: no other file of their workspaces has them,
 * nor does a message in a thread that wrote a suspect. The holders in `known` and the thread `origin` have the removed
 * text for certain, so they explain nothing.
 */
export async function findUnexplained(
  db: Db,
  dataDir: string,
  { suspects, known, origin }: { suspects: Holder[]; known: Holder[]; origin?: string },
  wording: Wording,
): Promise<{ pieces: string[]; holders: Holder[] }> {
  const [pieces, holders] = [new Set<string>(), new Set<Holder>()];
  const excluded = new Set(known.map(({ workspace, path }) => `${workspace}/${path}`));
  for (const holder of suspects) {
    const { workspace, path } = holder;
    // Skips another message's attachment, which a command has moved or copied.
    const attached = db.selectFrom("sources").select("id").where("file", "is not", null);
    if (path && (await attached.where((is) => is.and({ workspace, path })).executeTakeFirst())) continue;
    excluded.add(`${workspace}/${path}`);
    for await (const text of textsIn(db, dataDir, holder)) {
      for (const piece of wording.find(text)) {
        if (isShortNumber(piece) || !wording.isIn(piece)) continue;
        pieces.add(piece);
        holders.add(holder);
      }
    }
  }
  const witnesses: Partial<Holder>[] = [];
  for (const workspace of new Set([...holders].map(({ seen_thread }) => workspaceOfAnyFile(seen_thread) ?? ""))) {
    for (const path of (await versionsUnder(join(dataDir, WORKSPACES, workspace), "")).keys()) {
      if (!excluded.has(`${workspace}/${path}`)) witnesses.push({ workspace, path });
    }
  }
  for (const { workspace, path } of holders) {
    if (!path) continue;
    const writers = db
      .selectFrom("sources")
      .select("seen_thread")
      .where((is) => is.and({ workspace, path }));
    const messages = db.selectFrom("history").select(["thread", "seq"]).where("message", "is not", null);
    witnesses.push(
      ...(await messages
        .where("thread", "in", writers)
        .where("thread", "!=", origin ?? "")
        .execute()),
    );
  }
  for (const witness of witnesses) {
    for await (const text of textsIn(db, dataDir, witness))
      for (const piece of wording.find(text)) pieces.delete(piece);
  }
  return { pieces: [...pieces], holders: [...holders] };
}
