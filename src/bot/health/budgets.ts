// Derives each budget's health from today's usage rows, so a new day or a raised limit clears the fault.
import type { Settings } from "../../config/settings.ts";
import { type Check, fault, ok, warning } from "../../lib/check.ts";
import { amount } from "../../lib/money.ts";
import type { Budget } from "../../port/admin.ts";
import { hasReached } from "../budget.ts";
import type { About } from "./reports.ts";

export const hasBudgets = ({ limits, channels }: Settings): boolean =>
  [limits, ...Object.values(channels).map((channel) => channel.limits)].some(
    (own) => (own?.dailyCost ?? own?.dailyTokens ?? own?.dailyTokensPerUser) != null,
  );

/** A used-up limit per person is only a warning, since stopping single people is its purpose. */
export function judgeBudget(budget: Budget): [Check, About & { id: string }] {
  const { channel, unit, limit, spent, people } = budget;
  const [platform = "", id] = channel?.split(":") ?? [];
  const key = people ? "dailyTokensPerUser" : unit === "cost" ? "dailyCost" : "dailyTokens";
  const name = `${id ? `channels.${id}.` : ""}limits.${key}`;
  const about = { id: name, isLocal: true, place: id ? { platform, channel: id } : undefined };
  const size = unit === "cost" ? amount(limit) : `${limit.toLocaleString("en")} tokens`;
  const remedy = `It starts anew at 00:00 UTC. To go on sooner, raise \`${name}\` in agent.json, and reload.`;
  const blocked = (people ?? [spent]).filter((spend) => hasReached(1, budget, spend)).length;
  if (!blocked) return [ok(name, `Within ${size} a day${people ? " for each person" : ""}`), about];
  if (!people) return [fault(name, `The budget of ${size} a day is used up, so requests are refused.`, remedy), about];
  const who = blocked === 1 ? "One person or automation has" : `${blocked} people or automations have`;
  return [warning(name, `${who} used up the ${size} that each has a day.`, remedy), about];
}
