// Budgets and usage start afresh at midnight UTC, which would change a test's figures halfway through.
import { beforeEach, vi } from "vitest";
import { until } from "./until.ts";

const [MINUTE, DAY] = [60_000, 86_400_000];

beforeEach(async () => {
  await until("the last minute of the day to pass", () => vi.getRealSystemTime() % DAY < DAY - MINUTE, 2 * MINUTE);
});
