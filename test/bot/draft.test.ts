import { afterEach, expect, test, vi } from "vitest";
import { DraftAllowance } from "../../src/bot/reply/draft.ts";

afterEach(() => vi.useRealTimers());

test.each([30, 10, 1])("an allowance of %i drafts a minute is kept to, and used", (perMinute) => {
  vi.useFakeTimers();
  const allowance = new DraftAllowance(() => perMinute);
  const takenIn = (seconds) => Array.from({ length: seconds }, () => vi.advanceTimersByTime(1000) && allowance.take());
  takenIn(60);
  expect(Math.round(takenIn(600).filter(Boolean).length / 10)).toBe(perMinute);
});
