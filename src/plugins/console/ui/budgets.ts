// Today's budgets, and whom they block.
import { html } from "hono/html";
import { amount, ROUNDING, shownCost } from "../../../lib/money.ts";
import type { Budget } from "../../../port/index.ts";
import { meter } from "./chart.ts";
import { percentage, whole } from "./format.ts";
import { badge, type Column, type Content, card, empty, type Html, table } from "./parts.ts";

/** How many people a per-person budget lists beside those whom it blocks. */
const TOP_SPENDERS = 3;
const NEARLY = 0.8;

/** Both fields are `PLATFORM:ID`. A spender with neither is the whole bot. */
export interface Spender {
  channel?: string;
  person?: string;
}

export interface BudgetRow extends Spender {
  /** The row shows a per-person budget in general, because there is no particular person to list. */
  each?: boolean;
  /** Such as "0.45 of 20.00 in cost". */
  spent: string;
  share: number;
}

/** A per-person budget gets a row for each blocked person and for the next highest spenders. Other budgets get one row. */
function rowsOf({ channel, unit, limit, spent, people }: Budget): BudgetRow[] {
  const shareOf = (used: number): number => (limit ? used / limit + ROUNDING : 1);
  if (unit === "cost") {
    return [{ channel, spent: `${shownCost(spent)} of ${amount(limit)} in cost`, share: shareOf(spent.cost ?? 0) }];
  }
  const tokenRow = (tokens: number, who?: Partial<BudgetRow>): BudgetRow => {
    return { channel, ...who, spent: `${whole(tokens)} of ${whole(limit)} tokens`, share: shareOf(tokens) };
  };
  if (!people) return [tokenRow(spent.tokens)];
  if (!people.length || !limit) return [tokenRow(0, { each: true })];
  const rows = people.map(({ key, tokens }) => tokenRow(tokens, { person: key }));
  return rows.slice(0, rows.filter(({ share }) => share >= 1).length + TOP_SPENDERS);
}

/** The most used first. */
export const budgetRows = (budgets: Budget[]): BudgetRow[] => budgets.flatMap(rowsOf).sort((a, b) => b.share - a.share);

/** Whether any budget that covers the spender is used up. */
export const isBlocked = (rows: BudgetRow[], spender: Spender): boolean =>
  rows.some(
    ({ share, channel, person }) =>
      share >= 1 && (!channel || channel === spender.channel) && (!person || person === spender.person),
  );

export const BLOCKED = html` ${badge("Blocked today", "bad")}`;

export function budgetCard(rows: BudgetRow[], nameOf: (key: string) => string): Html {
  function who(row: BudgetRow): Content {
    const person = row.each ? "Each person" : row.person && nameOf(row.person);
    const name = [person, row.channel && nameOf(row.channel)].filter(Boolean).join(" in ") || "The whole bot";
    return html`<bdi class="title">${name}</bdi>${isBlocked(rows, row) && BLOCKED}<small>${row.spent}</small>`;
  }
  const stateOf = ({ share }: BudgetRow) =>
    share >= 1
      ? (["Used up", "bad"] as const)
      : share >= NEARLY
        ? (["Nearly used up", "warn"] as const)
        : (["Within budget", "good"] as const);
  const columns: Column<BudgetRow>[] = [
    { label: "Budget", style: "main", cell: who },
    {
      label: "Used",
      cell: (row) => html`<span class="share">${meter(row.share, stateOf(row)[1])}${percentage(row.share)}</span>`,
    },
    { label: "State", cell: (row) => badge(stateOf(row)[0], stateOf(row)[1]) },
  ];
  const none = empty(
    "No budget is set",
    "Set `dailyCost`, `dailyTokens` or `dailyTokensPerUser` under `limits` in agent.json.",
  );
  return card(
    "Today's budgets",
    rows.length ? table(columns, rows) : none,
    html`<small>They reset at 00:00 UTC</small>`,
  );
}
