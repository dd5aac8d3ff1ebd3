import { html } from "hono/html";
import { csv } from "../../../lib/csv.ts";
import { amount, shownCost } from "../../../lib/money.ts";
import type { Budget, UsageDimension, UsageShare } from "../../../port/index.ts";
import { split } from "../directory.ts";
import { lastDays, totalOf } from "../spending.ts";
import { DEFAULT_AGENT } from "../summaries.ts";
import { meter, spendingChart } from "../ui/chart.ts";
import { compact, whole } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import { type Column, type Content, card, empty, type Html, type Options, stat, table, tabs } from "../ui/parts.ts";
import type { Fields, View } from "../view.ts";

const LISTED = 50;
/** How many people are listed under a budget that each person has. */
const TOP_SPENDERS = 3;
const SPANS: Options = [
  ["1", "Today"],
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
];
const DIMENSIONS: Record<UsageDimension, string> = {
  channel: "Channel",
  person: "Person",
  agent: "Agent",
  model: "Model",
  day: "Day",
};

type Named = UsageShare & { name: string };

function choiceIn(query: Fields): { by: UsageDimension; span: string; days: [string, ...string[]] } {
  const span = SPANS.find(([value]) => value === query.days)?.[0] ?? "30";
  const by = Object.hasOwn(DIMENSIONS, query.by ?? "") ? (query.by as UsageDimension) : "channel";
  return { by, span, days: lastDays(Number(span)) };
}

async function lookUpName({ directory }: View, by: UsageDimension, key: string): Promise<string> {
  const [platform, id] = split(key);
  if (by === "channel") return directory.channel({ platform, channel: id });
  if (by === "person") return directory.person({ platform, channel: "" }, id);
  return key || (by === "agent" ? DEFAULT_AGENT : "(not recorded)");
}

async function withNames(view: View, by: UsageDimension, shares: UsageShare[]): Promise<Named[]> {
  if (by === "person") await view.directory.readPeople(shares.map(({ key }) => split(key)[1]));
  return Promise.all(shares.map(async (share) => ({ ...share, name: await lookUpName(view, by, share.key) })));
}

const ranked = (by: UsageDimension, shares: UsageShare[]): UsageShare[] =>
  shares.toSorted((a, b) =>
    by === "day" ? b.key.localeCompare(a.key) : (b.cost ?? 0) - (a.cost ?? 0) || b.tokens - a.tokens,
  );

interface BudgetRow {
  name: string;
  used: string;
  limit: string;
  share: number;
}

/** One row or, for a budget that each person has, one for each of those who are nearest to it. */
async function budgetRows(view: View, { channel, unit, limit, spent, people }: Budget): Promise<BudgetRow[]> {
  const name = channel ? await lookUpName(view, "channel", channel) : "The whole bot";
  const shareOf = (used: number): number => (limit ? used / limit : 1);
  if (unit === "cost") {
    return [{ name, used: shownCost(spent), limit: `${amount(limit)} in cost`, share: shareOf(spent.cost ?? 0) }];
  }
  const tokenRow = (name: string, tokens: number): BudgetRow => {
    return { name, used: whole(tokens), limit: `${whole(limit)} tokens`, share: shareOf(tokens) };
  };
  if (!people) return [tokenRow(name, spent.tokens)];
  const top = await withNames(view, "person", people.slice(0, TOP_SPENDERS));
  const listed = top.length ? top : [{ name: "Each person", tokens: 0 }];
  return listed.map((one) => tokenRow(channel ? `${one.name} in ${name}` : one.name, one.tokens));
}

function budgetCard(budgets: BudgetRow[]): Html {
  const columns: Column<BudgetRow>[] = [
    { label: "Budget", style: "main", cell: ({ name }) => html`<bdi>${name}</bdi>` },
    { label: "Share used", cell: ({ share }) => meter(share, share >= 1 ? "bad" : share >= 0.8 ? "warn" : "good") },
    { label: "Used", style: "number", cell: ({ used }) => used },
    { label: "Limit", style: "number", cell: ({ limit }) => limit },
  ];
  const none = empty(
    "No budget is set",
    "Set `dailyCost`, `dailyTokens` or `dailyTokensPerUser` under `limits` in agent.json.",
  );
  return card(
    "Today's budgets",
    budgets.length ? table(columns, budgets) : none,
    html`<small>They reset at 00:00 UTC</small>`,
  );
}

export async function usagePage(view: View, query: Fields): Promise<Page> {
  const { by, span, days } = choiceIn(query);
  const daily = view.admin.sumUsage("day", days[0]);
  const [byDay, shares, budgets] = await Promise.all([
    daily,
    by === "day" ? daily : view.admin.sumUsage(by, days[0]),
    view.admin.listBudgets().then((all) => Promise.all(all.map((budget) => budgetRows(view, budget)))),
  ]);
  const rows = await withNames(view, by, ranked(by, shares).slice(0, LISTED));
  const total = totalOf(byDay);

  function label({ key, name }: Named): Content {
    if (by === "model") return name;
    const filter = by === "day" ? { from: key, to: key } : { [by]: key || DEFAULT_AGENT, from: days[0] };
    return html`<a class="title" href="${view.href("tasks", filter)}"><bdi>${name}</bdi></a>`;
  }
  const columns: Column<Named>[] = [
    { label: DIMENSIONS[by], style: "main", cell: label },
    { label: "Share of tokens", cell: ({ tokens }) => meter(tokens / (total.tokens || 1)) },
    { label: "Tokens", style: "number", cell: ({ tokens }) => whole(tokens) },
    { label: "Cached", style: "number", cell: ({ cached }) => whole(cached) },
    { label: "Cost", style: "number", cell: shownCost },
  ];
  const rest = html`<footer class="more">The first ${LISTED} of ${whole(shares.length)}. The CSV has them all.</footer>`;
  const unpriced = total.unpriced
    ? `${compact(total.unpriced)} tokens had no price`
    : "in the unit of the models' prices";

  return {
    title: "Usage",
    lead: "Cost and tokens, by the UTC day.",
    actions: [
      tabs("Period", SPANS, span, (value) => view.href("usage", { by, days: value })),
      html`<a class="button" href="${view.href("usage.csv", { by, days: span })}">Export CSV</a>`,
    ],
    body: [
      html`<div class="stats">${[
        stat("Cost", shownCost(total), unpriced),
        stat("Cost a day", shownCost({ ...total, cost: (total.cost ?? 0) / days.length }), "on average"),
        stat("Tokens", compact(total.tokens), "in and out"),
        stat("Read from a cache", `${Math.round((100 * total.cached) / (total.tokens || 1))}%`, "of the tokens"),
      ]}</div>`,
      days.length > 1 && spendingChart(days, byDay),
      card(
        `By ${by}`,
        [
          rows.length
            ? table(columns, rows)
            : empty("Nothing was spent in this time", "Each model request is counted here."),
          shares.length > LISTED && rest,
        ],
        tabs("Group by", Object.entries(DIMENSIONS), by, (value) => view.href("usage", { by: value, days: span })),
      ),
      budgetCard(budgets.flat()),
    ],
  };
}

/** The page's table, whole. A cost that is unknown is an empty cell. */
export async function usageCsv(view: View, query: Fields): Promise<{ name: string; text: string }> {
  const { by, days } = choiceIn(query);
  const rows = await withNames(view, by, ranked(by, await view.admin.sumUsage(by, days[0])));
  const lines = csv([by, "name", "tokens", "cached_tokens", "unpriced_tokens", "cost"], rows, (row) => [
    row.key,
    row.name,
    row.tokens,
    row.cached,
    row.unpriced,
    row.cost === null ? undefined : Number(row.cost.toFixed(6)),
  ]);
  let text = "";
  for await (const line of lines) text += line;
  return { name: `usage-by-${by}-${days[0]}-to-${days.at(-1)}.csv`, text };
}
