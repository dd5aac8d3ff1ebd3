// Daily token budgets: who has one, and a model that is held to them.
import { tokensIn } from "../agent/compaction.ts";
import type { Model } from "../agent/model.ts";
import type { Place } from "../agent/scope.ts";
import type { Settings } from "../config/settings.ts";
import type { Db } from "../store/schema.ts";
import type { Sender } from "../store/seen.ts";
import { type Spent, spentToday } from "../store/usage.ts";
import { ThreadlingError } from "../util/errors.ts";
import { DAY, HOUR, MINUTE } from "../util/limits.ts";
import type { Metrics } from "./metrics.ts";

interface Budget {
  of: keyof Spent;
  name: string;
  tokens?: number | null;
}

/** `who` is a person's id, or the schedule or webhook that stands in for one. */
export const senderOf = (place: Place, who: string): Sender => ({
  person: `${place.platform}:${who}`,
  channel: `${place.platform}:${place.channel}`,
});

export function budgetsAt(settings: Settings, place: Place): Budget[] {
  const own = settings.channels[place.channel]?.limits;
  return [
    { of: "person", name: "you", tokens: settings.limits.dailyTokensPerUser },
    { of: "personInChannel", name: "you in this channel", tokens: own?.dailyTokensPerUser },
    { of: "channel", name: "this channel", tokens: own?.dailyTokens },
    { of: "bot", name: "the whole bot", tokens: settings.limits.dailyTokens },
  ];
}

export function resetsIn(now: number): string {
  const left = DAY - (now % DAY);
  return `at 00:00 UTC, in ${Math.floor(left / HOUR)} h ${Math.floor((left % HOUR) / MINUTE)} min`;
}

/** Refuses the next model request once a budget is used up. `unsaved` tokens are not in the store yet. */
export async function assertBudget(
  db: Db,
  settings: Settings,
  place: Place,
  sender: Sender,
  unsaved: number,
): Promise<void> {
  const budgets = budgetsAt(settings, place).filter(({ tokens }) => tokens != null);
  if (!budgets.length) return;
  const spent = await spentToday(db, sender);
  const used = budgets.find(({ of, tokens }) => spent[of] + unsaved >= Number(tokens));
  if (!used) return;
  throw new ThreadlingError(
    "budget",
    `Today's budget for ${used.name} (${used.tokens?.toLocaleString("en")} tokens) is used up.`,
    `It resets ${resetsIn(Date.now())}. An admin can raise it under \`limits\` in agent.json.`,
  );
}

interface Meter {
  /** Rejects when no further request may be made. */
  check(): Promise<void>;
  charge(tokens: number): void;
  metrics: Metrics;
}

export const metered = (model: Model, { check, charge, metrics }: Meter): Model => ({
  async *stream(request, signal) {
    await check();
    const from = performance.now();
    let streamed = "";
    try {
      const stream = model.stream(request, signal);
      let next = await stream.next();
      if (!next.done) metrics.firstWord(performance.now() - from);
      for (; !next.done; next = await stream.next()) {
        streamed = next.value.type === "text" ? streamed + next.value.text : "";
        yield next.value;
      }
      const { usage } = next.value;
      charge(usage.input + usage.output);
      metrics.modelRequest(performance.now() - from, usage);
      return next.value;
    } catch (error) {
      // A provider bills a stopped request too, but reports no usage for it.
      if (signal.aborted) charge(request.messages.reduce((sum, { text }) => sum + tokensIn(text), tokensIn(streamed)));
      throw error;
    }
  },
});
