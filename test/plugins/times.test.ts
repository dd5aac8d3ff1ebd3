import { expect, test } from "vitest";
import { explain } from "../../src/lib/errors.ts";
import { exactTime } from "../../src/plugins/schedules/exact-time.ts";
import { inWords, nextTimes, readTiming } from "../../src/plugins/schedules/times.ts";

const NOW = Date.parse("2027-01-05T12:00Z");
const timezone = "Europe/Berlin";
const iso = (at) => new Date(at).toISOString().slice(0, 16);

function refusalOf(asked) {
  try {
    return readTiming(asked, NOW);
  } catch (error) {
    return explain(error);
  }
}

/** As the clock does it: each time is found from the moment of the firing before. */
function firings(cron, zone, from, count, lateMs = 400) {
  const times = [];
  for (let now = Date.parse(from); times.length < count; now = times.at(-1) + lateMs) {
    times.push(...nextTimes({ cron, timezone: zone }, now, 1));
  }
  return times.map(iso);
}

test.each([
  ["9:00 stays 9:00", "0 9 * * *", timezone, "2027-03-27", ["2027-03-27T08:00", "2027-03-28T07:00"]],
  [
    "a skipped time comes at the change",
    "30 2 * * *",
    timezone,
    "2027-03-28",
    ["2027-03-28T01:00", "2027-03-29T00:30"],
  ],
  ["a repeated time comes once", "30 2 * * *", timezone, "2027-10-31", ["2027-10-31T00:30", "2027-11-01T01:30"]],
  ["also in the west", "30 1 * * *", "America/New_York", "2027-11-07", ["2027-11-07T05:30", "2027-11-08T06:30"]],
  ["a skipped midnight", "0 0 * * *", "America/Santiago", "2027-09-05", ["2027-09-05T04:00", "2027-09-06T03:00"]],
  ["hourly goes on", "0 * * * *", timezone, "2027-10-30T23:30Z", ["2027-10-31T00:00", "2027-10-31T01:00"]],
])("daylight saving: %s", (_, cron, zone, from, expected) => {
  expect(firings(cron, zone, from, 2)).toEqual(expected);
});

test("a firing that is late into the repeated hour does not come again", () => {
  const late = 40 * 60_000;
  expect(firings("30 2 * * *", timezone, "2027-10-31", 2, late)).toEqual(["2027-10-31T00:30", "2027-11-01T01:30"]);
});

test.each([
  ["2027-05-01T09:00", "2027-05-01T07:00"],
  ["2027-05-01 09:00:00", "2027-05-01T07:00"],
  ["2027-05-01T09:00:00.123Z", "2027-05-01T09:00"],
  ["2027-05-01T09:00-04:00", "2027-05-01T13:00"],
  ["2027-05-01T09:00:00+0530", "2027-05-01T03:30"],
  ["2027-03-28T02:30", "2027-03-28T01:30"],
  ["2027-10-31T02:30", "2027-10-31T00:30"],
])("at %s is %s UTC", (at, expected) => {
  expect(iso(readTiming({ at, timezone }, NOW).at)).toBe(expected);
});

test.each([
  [{}, /exactly one/],
  [{ cron: "0 9 * * *", at: "2027-05-01T09:00" }, /exactly one/],
  [{ cron: "0 9 * * *", timezone: "Berlin" }, /IANA/],
  [{ cron: "every day" }, /five or six/],
  [{ cron: "0 25 * * *" }, /cannot be read/],
  [{ cron: "0 9 30 2 *" }, /never comes/],
  [{ cron: "* * * * *" }, /every 5 minutes/],
  [{ cron: "* 0 9 * * *" }, /every 5 minutes/],
  [{ cron: "0,58 0,5,10,15,23 * * *" }, /every 5 minutes/],
  [{ at: "Friday" }, /YYYY-MM-DD/],
  [{ at: "2027-05-01" }, /YYYY-MM-DD/],
  [{ at: "2027-02-30T09:00" }, /YYYY-MM-DD/],
  [{ at: "2027-02-30T09:00Z" }, /YYYY-MM-DD/],
  [{ at: "2027-01-05T12:30" }, /has passed. It is now .*13:00/],
])("%j is refused", (asked, why) => {
  expect(refusalOf({ timezone, ...asked })).toMatch(why);
});

test.each(["*/5 * * * *", "@daily", "0 9 * * MON-FRI", "0 9 29 2 *"])("%s is taken", (cron) => {
  expect(readTiming({ cron, timezone }, NOW)).toEqual({ cron, timezone });
});

test("a time in words is local", () => {
  expect(inWords(NOW, timezone)).toMatch(/^Tuesday,? 5 January 2027 at 13:00$/);
});

test.for([
  ["in 20 minutes", "2027-01-05T13:20:00+01:00"],
  ["Tomorrow at 3pm", "2027-01-06T15:00:00+01:00"],
  ["9:00", "2027-01-06T09:00:00+01:00"],
  ["on Friday 10:30", "2027-01-08T10:30:00+01:00"],
  ["in 2 days", "2027-01-07T13:00:00+01:00"],
  ["5 April 10:00", "2027-04-05T10:00:00+02:00"],
  ["tomorrow 15:00 UTC", "2027-01-06T16:00:00+01:00"],
  ...["tomorrow", "every Monday at 9", "3/4 10:00", "10:00 to 11:00", "2027-03-01", "soon"].map((text) => [text]),
])("%j is the time %s", ([text, time]) => {
  expect(exactTime(text, timezone, NOW)).toBe(time);
  if (time) expect(readTiming({ at: time, timezone }, NOW).at).toBe(Date.parse(time));
});

test("tomorrow is the next day in the asker's zone, and the examples in a refusal are times", () => {
  expect(exactTime("tomorrow 15:00", "Pacific/Auckland", NOW)).toBe("2027-01-07T15:00:00+13:00");
  const examples = refusalOf({ at: "soon", timezone }).match(/(?<=")\w[^"]+(?=")/g);
  expect(examples.filter((text) => exactTime(text, timezone, NOW))).toEqual(["in 20 minutes", "tomorrow 15:00"]);
});
