// Today's spending against each budget that is set.
import type { Limits } from "../../../config/settings.ts";
import type { Budget, UsageShare } from "../../../port/admin.ts";
import { sumTodayByPerson, sumUsage } from "../../../store/reports/usage.ts";
import { today, totalOf } from "../../../store/usage.ts";
import type { AdminDependencies } from "./dependencies.ts";

export async function listBudgets({ db, settings, platforms }: AdminDependencies): Promise<Budget[]> {
  async function listUnder(limits: Partial<Limits>, shares: UsageShare[], channel?: string): Promise<Budget[]> {
    const { dailyCost, dailyTokens, dailyTokensPerUser } = limits;
    const spent = totalOf(shares);
    const budgets: Budget[] = [];
    if (dailyCost != null) budgets.push({ channel, unit: "cost", limit: dailyCost, spent });
    if (dailyTokens != null) budgets.push({ channel, unit: "tokens", limit: dailyTokens, spent });
    if (dailyTokensPerUser == null) return budgets;
    const people = (await sumTodayByPerson(db, channel)).sort((a, b) => b.tokens - a.tokens);
    return [...budgets, { channel, unit: "tokens", limit: dailyTokensPerUser, spent, people }];
  }

  const byChannel = await sumUsage(db, "channel", today());
  const channels = Object.entries(settings.channels).map(([id, { limits }]) => {
    if (!limits) return [];
    const shares = byChannel.filter(({ key }) => key.slice(key.indexOf(":") + 1) === id);
    // The settings do not say on which platform a channel is.
    return listUnder(limits, shares, shares[0]?.key ?? `${platforms[0]?.name}:${id}`);
  });
  return (await Promise.all([listUnder(settings.limits, byChannel), ...channels])).flat();
}
