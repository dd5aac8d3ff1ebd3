import { type RawBuilder, sql } from "kysely";
import type { Usage } from "../agent/model.ts";
import { dayOf } from "../lib/time.ts";
import { isPostgres } from "./engine.ts";
import { prepared } from "./prepared.ts";
import type { Db, Tables } from "./schema.ts";
import type { Sender } from "./seen.ts";

/** One model request. `model` is the id of the model that answered, and `agent` a name from `agents`. */
export interface Charge {
  usage: Usage;
  model: string;
  agent?: string;
}

/** `cost` is that of the tokens with a price, and null if none had one. The others are `unpriced`. */
export type Spend = Pick<Tables["usage"], "tokens" | "cost" | "unpriced">;

export type Spent = Record<"bot" | "channel" | "person" | "personInChannel", Spend>;

export const NO_SPEND: Spend = { tokens: 0, cost: null, unpriced: 0 };

/** Budgets run by the UTC day. */
export const today = (): string => dayOf(Date.now());

export function plus(spend: Spend, { input, output, cost }: Usage): Spend {
  const tokens = Math.round(input + output);
  return cost === undefined
    ? { ...spend, tokens: spend.tokens + tokens, unpriced: spend.unpriced + tokens }
    : { ...spend, tokens: spend.tokens + tokens, cost: (spend.cost ?? 0) + cost };
}

const addUp = (table: string, key: string): RawBuilder<unknown> =>
  sql.raw(`on conflict (${key}) do update set
    tokens = ${table}.tokens + excluded.tokens, cached = ${table}.cached + excluded.cached,
    unpriced = ${table}.unpriced + excluded.unpriced,
    cost = coalesce(${table}.cost + excluded.cost, ${table}.cost, excluded.cost)`);
const ADD_UP = addUp("usage", "day, channel, person, agent, model");
const COLUMNS = sql`(day, channel, person, agent, model, tokens, cached, unpriced, cost)`;

const upsert = prepared((db, rows: unknown[][]) => {
  const values = sql.join(rows.map((row) => sql`(${sql.join(row)})`));
  return { compile: () => sql`insert into usage ${COLUMNS} values ${values} ${ADD_UP}`.compile(db) };
});

/** One statement, however many charges there are. */
export async function addCharges(db: Db, { channel, person }: Sender, charges: readonly Charge[]): Promise<void> {
  // PostgreSQL refuses a statement that changes one row twice.
  const rows = new Map<string, Spend & { agent: string; model: string; cached: number }>();
  for (const { usage, model, agent = "" } of charges) {
    const key = JSON.stringify([agent, model]);
    const row = rows.get(key) ?? { ...NO_SPEND, agent, model, cached: 0 };
    rows.set(key, { ...row, ...plus(row, usage), cached: row.cached + Math.round(usage.cached ?? 0) });
  }
  const values = [...rows.values()].map(({ agent, model, tokens, cached, unpriced, cost }) => {
    return [today(), channel, person, agent, model, tokens, cached, unpriced, cost];
  });
  if (values.length) await db.executeQuery(upsert(db, values));
}

/** Transfers one person's usage to another id. */
export function moveUsage(db: Db, from: string, to: string): Promise<void> {
  return db.transaction().execute(async (trx) => {
    // Without the lock, a day that is being summed just now would be stored afterwards, under the old id.
    if (isPostgres(trx)) await sql`lock table usage_totals in exclusive mode`.execute(trx);
    await sql`insert into usage ${COLUMNS} select day, channel, ${to}, agent, model, tokens, cached, unpriced, cost
      from usage where person = ${from} ${ADD_UP}`.execute(trx);
    await trx.deleteFrom("usage").where("person", "=", from).execute();
    const theirs = sql`from usage_totals where dimension = 'person' and key = ${from}`;
    await sql`insert into usage_totals select dimension, day, ${to}, tokens, cached, unpriced, cost ${theirs}
      ${addUp("usage_totals", "dimension, day, key")}`.execute(trx);
    await sql`delete ${theirs}`.execute(trx);
  });
}

export async function spentToday(db: Db, { person, channel }: Sender): Promise<Spent> {
  const { rows } = await sql<Spend & { here: number; own: number }>`
    select case when channel = ${channel} then 1 else 0 end as here,
      case when person = ${person} then 1 else 0 end as own,
      sum(tokens) as tokens, sum(cost) as cost, sum(unpriced) as unpriced
    from usage where day = ${today()} group by 1, 2`.execute(db);
  return {
    bot: totalOf(rows),
    channel: totalOf(rows.filter(({ here }) => here)),
    person: totalOf(rows.filter(({ own }) => own)),
    personInChannel: totalOf(rows.filter(({ here, own }) => here && own)),
  };
}

export const totalOf = (spends: Spend[]): Spend =>
  spends.reduce(
    (sum, { tokens, cost, unpriced }) => ({
      tokens: sum.tokens + tokens,
      cost: cost === null ? sum.cost : (sum.cost ?? 0) + cost,
      unpriced: sum.unpriced + unpriced,
    }),
    NO_SPEND,
  );
