import { html } from "hono/html";
import { csv } from "../../../lib/csv.ts";
import { ThreadlingError } from "../../../lib/errors.ts";
import { shownCost } from "../../../lib/money.ts";
import { dayOf } from "../../../lib/time.ts";
import type { UsageDimension, UsageShare } from "../../../port/index.ts";
import { splitKey } from "../directory.ts";
import { countDays, earlier, later, listDays, monthBefore, monthOf, type Period, periodIn, SPANS } from "../period.ts";
import { totalOf } from "../spending.ts";
import { DEFAULT_AGENT } from "../summaries.ts";
import { BLOCKED, type BudgetRow, budgetCard, budgetRows, isBlocked } from "../ui/budgets.ts";
import { meter, spendingChart } from "../ui/chart.ts";
import { compact, count, longDay, longMonth, percentage, whole } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import {
  type Column,
  type Content,
  card,
  dateField,
  empty,
  errorMessage,
  type Html,
  linkButton,
  type Options,
  select,
  stat,
  table,
  tabs,
} from "../ui/parts.ts";
import type { Fields, View } from "../view.ts";

const LISTED = 50;
/** The chart of a longer period leaves out the days before the bot was first used. */
const CHART_DAYS = 92;

type Grouping = UsageDimension | "month";

const GROUPINGS: Record<Grouping, string> = {
  channel: "Channel",
  person: "Person",
  agent: "Agent",
  model: "Model",
  day: "Day",
  month: "Month",
};

type Named = UsageShare & { name: string };

const groupingIn = ({ by = "" }: Fields): Grouping => (Object.hasOwn(GROUPINGS, by) ? (by as Grouping) : "channel");
const isTime = (by: Grouping): by is "day" | "month" => by === "day" || by === "month";

interface History {
  /** Each day on which tokens were used. */
  days: UsageShare[];
  /** The first of those days, or today if there is none. */
  firstUsed: string;
}

async function loadHistory({ admin }: View): Promise<History> {
  const days = await admin.sumUsage("day", dayOf(0));
  return { days, firstUsed: days.reduce((first, { key }) => earlier(first, key), dayOf(Date.now())) };
}

const daysIn = ({ days }: History, { from, to }: Period): UsageShare[] =>
  days.filter(({ key }) => key >= from && key <= to);

const monthsOf = (days: UsageShare[]): string[] => [...new Set(days.map(({ key }) => monthOf(key)))];

/** Days and months are sorted newest first, and other groupings by cost and then by tokens. */
async function loadShares(view: View, by: Grouping, period: Period, history: History): Promise<UsageShare[]> {
  if (!isTime(by)) {
    const shares = await view.admin.sumUsage(by, period.from, period.to);
    return shares.sort((a, b) => (b.cost ?? 0) - (a.cost ?? 0) || b.tokens - a.tokens);
  }
  const days = daysIn(history, period).sort((a, b) => b.key.localeCompare(a.key));
  if (by === "day") return days;
  return monthsOf(days).map((month) => ({ ...totalOf(days.filter(({ key }) => monthOf(key) === month)), key: month }));
}

async function lookUpName({ directory }: View, by: Grouping, key: string): Promise<string> {
  const [platform, id] = splitKey(key);
  if (by === "channel") return directory.channel({ platform, channel: id });
  if (by === "person") return directory.person({ platform, channel: "" }, id);
  return key || (by === "agent" ? DEFAULT_AGENT : "(not recorded)");
}

async function withNames<Row extends { key: string }>(
  view: View,
  by: Grouping,
  rows: Row[],
): Promise<(Row & { name: string })[]> {
  if (by === "person") await view.directory.readPeople(rows.map(({ key }) => splitKey(key)[1]));
  return Promise.all(rows.map(async (row) => ({ ...row, name: await lookUpName(view, by, row.key) })));
}

async function namedBudgets(view: View, budgets: BudgetRow[]): Promise<Html> {
  const named = (["channel", "person"] as const).map((by) =>
    withNames(
      view,
      by,
      budgets.flatMap(({ [by]: key }) => (key ? { key } : [])),
    ),
  );
  const names = new Map((await Promise.all(named)).flat().map(({ key, name }) => [key, name]));
  return budgetCard(budgets, (key) => names.get(key) ?? key);
}

/** `chosen` selects the tab and the month, and `range` fills the two date fields. */
function periodCard(view: View, by: Grouping, history: History, chosen: Fields, range: Fields, below: Content): Html {
  const thisMonth = monthOf(dayOf(Date.now()));
  const presets: Options = [
    ...SPANS.map((days): Options[number] => [days, days === "1" ? "Today" : `${days} days`]),
    [thisMonth, "This month"],
    [monthBefore(thisMonth), "Last month"],
  ];
  const href = (value: string): string => view.href("usage", { by, [SPANS.includes(value) ? "days" : "month"]: value });
  const months = [...new Set([thisMonth, monthBefore(thisMonth), ...monthsOf(history.days)])].sort().reverse();
  const form = (label: string, fields: Content): Html =>
    html`<form class="fields" action="${view.href("usage")}" aria-label="${label}"><input type="hidden" name="by" value="${by}">${fields}<button>Show ${label}</button></form>`;
  return card(
    "Period",
    html`<div class="padded filters"><div class="period">${[
      form(
        "month",
        select(
          "Calendar month",
          "month",
          months.map((month) => [month, longMonth(month)]),
          chosen.month ?? thisMonth,
        ),
      ),
      form("range", [dateField("From", "from", range), dateField("To", "to", range)]),
    ]}</div>${below}</div>`,
    tabs("Period", presets, chosen.days ?? chosen.month ?? "", href),
  );
}

function totals(period: Period, history: History): Content {
  const spent = daysIn(history, period);
  const total = totalOf(spent);
  const today = dayOf(Date.now());
  const [first, last] = [later(period.from, history.firstUsed), earlier(period.to, today)];
  const inUse = countDays(first, last);
  const start = countDays(period.from, last) > CHART_DAYS ? first : period.from;
  const drawn = listDays(start, last);
  const unpriced = total.unpriced
    ? `${compact(total.unpriced)} tokens had no price`
    : "in the unit of the models' prices";
  const daily = inUse ? shownCost({ ...total, cost: (total.cost ?? 0) / inUse }) : "–";
  const since = first > period.from ? ", since the bot was first used" : "";
  return [
    html`<div class="stats">${[
      stat("Cost", shownCost(total), unpriced),
      stat("Cost a day", daily, inUse ? `over ${count(inUse, "day")}${since}` : "the bot was not in use"),
      stat("Tokens", compact(total.tokens), "in and out"),
      stat("Read from a cache", percentage(total.cached / (total.tokens || 1), Math.round), "of the tokens"),
    ]}</div>`,
    drawn.length > 1 && spendingChart(drawn, spent),
  ];
}

async function shareCard(
  view: View,
  by: Grouping,
  period: Period,
  shares: UsageShare[],
  budgets: BudgetRow[],
): Promise<Html> {
  const rows = await withNames(view, by, shares.slice(0, LISTED));
  const total = totalOf(shares);
  // The measure by which the rows are ranked.
  const measure = total.cost ? "cost" : "tokens";

  function label({ key, name }: Named): Content {
    if (by === "model") return name;
    const href =
      by === "month"
        ? view.href("usage", { month: key })
        : view.href(
            "tasks",
            by === "day" ? { from: key, to: key } : { [by]: key || DEFAULT_AGENT, from: period.from, to: period.to },
          );
    const blocked = (by === "channel" || by === "person") && isBlocked(budgets, { [by]: key });
    return html`<a class="title" href="${href}"><bdi>${by === "month" ? longMonth(key) : name}</bdi></a>${blocked && BLOCKED}`;
  }
  function share(row: Named): Html {
    const part = (row[measure] ?? 0) / (total[measure] || 1);
    const isUnknown = measure === "cost" && !row.cost && row.unpriced > 0;
    return html`<span class="share">${meter(part)}${isUnknown ? "–" : percentage(part, Math.round)}</span>`;
  }
  const columns: Column<Named>[] = [
    { label: GROUPINGS[by], style: "main", cell: label },
    { label: `Share of ${measure}`, cell: share },
    { label: "Tokens", style: "number", cell: ({ tokens }) => whole(tokens) },
    { label: "Cached", style: "number", cell: ({ cached }) => whole(cached) },
    { label: "Cost", style: "number", cell: shownCost },
  ];
  const cut = shares.length > LISTED && `The first ${LISTED} of ${whole(shares.length)}. The CSV has them all.`;
  const footer = html`<footer class="more"><span>${cut}</span>${linkButton(view.href("usage.csv", { by, ...period.query }), "Export CSV")}</footer>`;
  return card(
    `By ${by}`,
    rows.length
      ? [table(columns, rows), footer]
      : empty("Nothing was spent in this time", "Each model request is counted here."),
    tabs("Group by", Object.entries(GROUPINGS), by, (value) => view.href("usage", { by: value, ...period.query })),
  );
}

export async function usagePage(view: View, query: Fields): Promise<Page> {
  const by = groupingIn(query);
  const [history, budgets] = await Promise.all([loadHistory(view), view.admin.listBudgets().then(budgetRows)]);
  const period = periodIn(query, history.firstUsed);
  const heading = { title: "Usage", lead: "Budgets, cost and tokens, by the UTC day." };
  if ("problem" in period) {
    const problem = errorMessage(period.problem);
    return {
      ...heading,
      status: 400,
      body: [await namedBudgets(view, budgets), periodCard(view, by, history, {}, query, problem)],
    };
  }
  const { from, to } = period;
  const [budgetTable, shareTable] = await Promise.all([
    namedBudgets(view, budgets),
    loadShares(view, by, period, history).then((shares) => shareCard(view, by, period, shares, budgets)),
  ]);
  const days = html`<small>Showing ${from === to ? longDay(from) : `${longDay(from)} to ${longDay(to)}`}</small>`;
  return {
    ...heading,
    body: [
      budgetTable,
      periodCard(view, by, history, period.query, { from, to }, days),
      totals(period, history),
      shareTable,
    ],
  };
}

/** All rows of the page's table. An unknown cost is an empty cell. */
export async function usageCsv(view: View, query: Fields): Promise<{ name: string; text: string }> {
  const [by, history] = [groupingIn(query), await loadHistory(view)];
  const period = periodIn(query, history.firstUsed);
  if ("problem" in period) throw new ThreadlingError("arguments", period.problem, "Nothing was exported.");
  const rows = await withNames(view, by, await loadShares(view, by, period, history));
  const lines = csv([by, "name", "tokens", "cached_tokens", "unpriced_tokens", "cost"], rows, (row) => [
    ...[row.key, row.name].map((text) => (isTime(by) ? { date: text } : text)),
    row.tokens,
    row.cached,
    row.unpriced,
    row.cost === null ? undefined : Number(row.cost.toFixed(6)),
  ]);
  let text = "";
  for await (const line of lines) text += line;
  return { name: `usage-by-${by}-${period.from}-to-${period.to}.csv`, text };
}
