// Turns format 2's flags and lists of who has written into sources. No thread comes out less strict than it was.
import { sql } from "kysely";
import { type OldState, upgradeState } from "../../agent/history-upgrade.ts";
import { readPages } from "../pages.ts";
import type { Db } from "../schema.ts";

interface OldSession {
  agent?: OldState;
  grants?: { paused?: boolean }[];
  bystanders?: string[];
  unanswered?: string[];
  interjected?: string;
}

type Row = { id: string; session: string };

export async function fillSources(trx: Db): Promise<void> {
  await sql`update sources set platform = (select platform from threads where id = sources.thread)`.execute(trx);
  for await (const page of readPages<Row>(trx, { table: "threads", key: ["id"], bulk: "session" })) {
    const authors = await authorsSinceReset(trx, page);
    const rows = page.map(
      ({ id, session }) => sql`(${id}, ${JSON.stringify(upgrade(JSON.parse(session), authors.get(id)))})`,
    );
    // The prompt held the channel's notes. It is made anew, with the notes as their authors' words.
    await sql`update threads set session = column2, prompt = null
      from (values ${sql.join(rows)}) as filled where id = column1`.execute(trx);
  }
}

async function authorsSinceReset(trx: Db, threads: Row[]): Promise<Map<string, string[]>> {
  const ids = sql.join(threads.map(({ id }) => id));
  const { rows } = await sql<{ thread: string; author: string }>`
    select distinct history.thread, author from history left join (
      select thread, max(seq) as seq from history where thread in (${ids}) and kind = 'reset' group by thread
    ) as resets on resets.thread = history.thread
    where history.thread in (${ids}) and kind = 'message' and author is not null
      and history.seq > coalesce(resets.seq, -1) order by 1, 2`.execute(trx);
  const authors = new Map<string, string[]>();
  for (const { thread, author } of rows) authors.set(thread, [...(authors.get(thread) ?? []), author]);
  return authors;
}

/** The clock starts at 0. Earlier words get -1, unless some came while an approval was open, and so count as new. */
function upgrade(old: OldSession, authors: string[] = []): object {
  const { agent = {}, grants = [], bystanders = [], unanswered = [], interjected, ...rest } = old;
  const at = interjected ? 0 : -1;
  const held = [...new Set([...authors, ...bystanders, ...unanswered])].map((author) => ({ author, at }));
  const kept = grants.flatMap(({ paused, ...grant }) => (paused ? [] : { ...grant, since: 0 }));
  return { ...rest, agent: upgradeState(agent, held), grants: kept };
}
