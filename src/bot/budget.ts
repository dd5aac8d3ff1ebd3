// Daily budgets of tokens and cost: which ones apply at a place, and the model wrapper that enforces them.

import { tokensIn } from "../agent/compaction.ts";
import { type Model, type ModelEvent, type ModelRequest, Unusable, type Usage } from "../agent/model.ts";
import type { Place } from "../agent/scope.ts";
import { languageAt } from "../config/languages.ts";
import type { Settings } from "../config/settings.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { joined, Phrase, sentences } from "../lib/language.ts";
import { DAY, HOUR, MINUTE } from "../lib/limits.ts";
import { amount, ROUNDING, shownCost } from "../lib/money.ts";
import type { ModelWrapper } from "../models/wrap.ts";
import type { Db } from "../store/schema.ts";
import type { Sender } from "../store/seen.ts";
import { type Charge, plus, type Spend, type Spent, spentToday, today } from "../store/usage.ts";
import { BUDGET } from "./budget-phrases.ts";
import type { Reports } from "./health/reports.ts";
import type { Metrics } from "./metrics.ts";

const WARN_AT = 0.8;

const SPENDERS = ["person", "personInChannel", "channel", "bot"] as const satisfies (keyof Spent)[];

interface Budget {
  of: keyof Spent;
  unit: "tokens" | "cost";
  limit: number;
}

type SpentBudget = Budget & { spend: Spend };

/** `who` is a person's id, or the schedule or webhook that stands in for one. */
export const senderOf = (place: Place, who: string): Sender => ({
  person: `${place.platform}:${who}`,
  channel: `${place.platform}:${place.channel}`,
});

function budgetsAt({ limits, channels }: Settings, place: Place): Budget[] {
  const own = channels[place.channel]?.limits;
  const all = [
    ["person", "tokens", limits.dailyTokensPerUser],
    ["personInChannel", "tokens", own?.dailyTokensPerUser],
    ["channel", "tokens", own?.dailyTokens],
    ["channel", "cost", own?.dailyCost],
    ["bot", "tokens", limits.dailyTokens],
    ["bot", "cost", limits.dailyCost],
  ] as const;
  return all.flatMap(([of, unit, limit]) => (limit == null ? [] : { of, unit, limit }));
}

export const hasReached = (share: number, { unit, limit }: Pick<Budget, "unit" | "limit">, spend: Spend): boolean =>
  (spend[unit] ?? 0) >= limit * (share - ROUNDING);

const shownAmount = (unit: Budget["unit"], value: number): Phrase =>
  new Phrase(({ tag }) => (unit === "cost" ? amount(value, tag) : value.toLocaleString(tag)));

const shownSpend = (unit: Budget["unit"], spend: Spend): Phrase =>
  unit === "cost" ? new Phrase((language) => shownCost(spend, language)) : shownAmount(unit, spend.tokens);

const nameOf = ({ of, unit, limit }: Budget): { who: Phrase; limit: Phrase } => ({
  who: BUDGET[of](),
  limit: unit === "cost" ? BUDGET.ofCost({ cost: shownAmount(unit, limit) }) : BUDGET.ofTokens({ tokens: limit }),
});

function resetTime(now = Date.now()): Phrase {
  const left = DAY - (now % DAY);
  return BUDGET.resetTime({ hours: Math.floor(left / HOUR), minutes: Math.floor((left % HOUR) / MINUTE) });
}

const remedy = (): Phrase => BUDGET.remedy({ when: resetTime() });

/** The answer to `usage`. */
export function usageReport(settings: Settings, place: Place, spent: Spent): Phrase {
  const budgets = budgetsAt(settings, place);
  const limitOn = (of: keyof Spent, unit: Budget["unit"]): number | undefined =>
    budgets.find((one) => one.of === of && one.unit === unit)?.limit;
  function shown(of: keyof Spent, unit: Budget["unit"]): Phrase {
    const [used, limit] = [shownSpend(unit, spent[of]), limitOn(of, unit)];
    return limit === undefined ? used : BUDGET.share({ used, limit: shownAmount(unit, limit) });
  }
  const lines = SPENDERS.filter(
    (of) => (of !== "personInChannel" || limitOn(of, "tokens") !== undefined) && (of !== "channel" || place.channel),
  ).map((of) => {
    const cost =
      (spent[of].tokens > 0 || limitOn(of, "cost") !== undefined) && BUDGET.cost({ cost: shown(of, "cost") });
    return joined([BUDGET.line({ who: BUDGET[of](), tokens: shown(of, "tokens") }), cost], ", ");
  });
  return joined([BUDGET.heading({ when: resetTime() }), ...lines], "\n- ");
}

export interface Meter {
  db: Db;
  settings: Settings;
  metrics: Metrics;
  health: Reports;
  place: Place;
  sender: Sender;
  /** Calls `read` with the charges that are not in the store yet, and commits none of them until it has settled. */
  withUnsavedCharges<T>(read: (unsaved: readonly Charge[]) => Promise<T>): Promise<T>;
  /** `model` is the id of the model that was asked. */
  charge(usage: Usage, model: string): void;
  /** Posts a warning in the place's channel, once for each id. Never rejects. */
  warn(id: string, text: string): Promise<void>;
}

/** Refuses a model request once a budget is used up. Otherwise charges its usage. */
export const budgetWrapper =
  (meter: Meter, model: Pick<Model, "priced">): ModelWrapper =>
  async (request, next, { signal, emit }) => {
    const budgets = await checkBudgets(meter);
    const from = performance.now();
    let streamed: string | undefined;

    function record(event: ModelEvent): void {
      if (streamed === undefined) meter.metrics.firstWord(performance.now() - from);
      streamed = event.type === "text" ? (streamed ?? "") + event.text : "";
      emit(event);
    }

    const reply = await next(request, { signal, emit: record }).catch((error: unknown) => {
      if (error instanceof Unusable) meter.charge(error.usage, request.model);
      else if (signal.aborted) meter.charge(estimateUsage(model, request, streamed ?? ""), request.model);
      throw error;
    });
    await recordUsage(meter, budgets, request.model, reply.usage, performance.now() - from);
    return reply;
  };

/** Checks and charges the budgets for a request other than a chat completion, such as a transcription. */
export async function withinBudgets<Result extends { usage: Usage }>(
  meter: Meter,
  model: string,
  request: () => Promise<Result>,
): Promise<Result> {
  const budgets = await checkBudgets(meter);
  const from = performance.now();
  const result = await request();
  await recordUsage(meter, budgets, model, result.usage, performance.now() - from);
  return result;
}

async function recordUsage(
  meter: Meter,
  budgets: SpentBudget[],
  model: string,
  usage: Usage,
  ms: number,
): Promise<void> {
  meter.charge(usage, model);
  meter.metrics.modelRequest(ms, usage, model);
  for (const budget of budgets) await warnIfNear(meter, budget, plus(budget.spend, usage));
}

/** The place's budgets, with what is spent of each. Throws if one is used up. */
async function checkBudgets(meter: Meter): Promise<SpentBudget[]> {
  const { db, settings, place, sender, withUnsavedCharges } = meter;
  const budgets = budgetsAt(settings, place);
  if (!budgets.length) return [];
  const [spent, unsaved] = await withUnsavedCharges((charges) => Promise.all([spentToday(db, sender), [...charges]]));
  return budgets.map((budget) => {
    const spend = unsaved.reduce((sum, { usage }) => plus(sum, usage), spent[budget.of]);
    if (!hasReached(1, budget, spend)) return { ...budget, spend };
    throw new ThreadlingError("budget", BUDGET.usedUp(nameOf(budget)), remedy());
  });
}

/** Warns only of shared budgets. The warning's id includes the limit, so a raised budget gets a new warning. */
async function warnIfNear({ settings, place, sender, warn }: Meter, budget: Budget, spend: Spend): Promise<void> {
  const { of, unit, limit } = budget;
  if ((of !== "channel" && of !== "bot") || !hasReached(WARN_AT, budget, spend)) return;
  const spending = BUDGET.nearlyUsedUp({ ...nameOf(budget), percent: WARN_AT * 100, used: shownSpend(unit, spend) });
  const text = languageAt(settings, place).say(sentences("⚠", spending, remedy()));
  await warn(["budget", today(), sender.channel, of, unit, limit].join(":"), text);
}

/** A provider bills a stopped request too, but reports no usage for it. */
function estimateUsage(model: Pick<Model, "priced">, { messages }: ModelRequest, streamed: string): Usage {
  const input = messages.reduce((sum, { text }) => sum + tokensIn(text), 0);
  const usage = { input, output: tokensIn(streamed), estimated: true };
  return model.priced?.(usage) ?? usage;
}
