// What people read of tool calls: lines, and the arguments on a card.
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import { inPlainWords, titlesOf } from "../../src/agent/titles.ts";
import { linesOf } from "../../src/bot/reply/lines.ts";
import { showAbridged, showWhole } from "../../src/bot/waits/arguments.ts";
import { visible } from "../../src/bot/waits/exact-text.ts";
import { ENGLISH, Language } from "../../src/lib/language.ts";
import { format } from "../../src/platforms/discord/format.ts";
import { headingOf, timingInWords } from "../../src/plugins/schedules/describe.ts";
import { eraseAndRecord } from "../../src/store/erase/record.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms } from "../support/team-test.ts";

const text = { type: "string" };
const toolWith = (properties) => ({ id: "ops/send", name: "ops__send", parameters: { type: "object", properties } });
const SEND = toolWith({ to: text, body: text, dryRun: {}, rows: { items: { properties: { unit_price: {} } } } });
const whole = (args, tool = SEND) => showWhole(tool, args, 6000, ENGLISH);

describe("a card's arguments", () => {
  test("are labelled, and a value's type shows", () => {
    expect(whole({ to: "7", dryRun: false, rows: [{ unit_price: 7 }, null, [], {}, ""] }).split("\n")).toEqual([
      "**To**: `7`",
      "**Dry run**: _no_",
      "**Rows › 1 › Unit price**: 7",
      "**Rows › 2**: _no value_",
      "**Rows › 3**: _empty list_",
      "**Rows › 4**: _no fields_",
      "**Rows › 5**: _empty text_",
    ]);
  });

  test("a name that is not declared, or reads like another, is code", () => {
    expect(whole({ To: "a", to: "b" })).toBe("**To**: `b`\n**`To`**: `a`");
    expect(whole({ dry_run: 1 }, toolWith({ dryRun: {}, dry_run: {} }))).toBe("**`dry_run`**: 1");
    expect(whole({ constructor: 1 })).toBe("**`constructor`**: 1");
  });

  const TRICKS = [
    "a\n**To**: `boss`",
    "x` **To**: `boss",
    "a\n```\n**To**: boss\n```",
    "a\n````\n~~~\n**To**: boss",
    "a\r**To**: boss",
    "a\u2028**To**: boss",
    "[the docs](https://elsewhere.example)",
    "||hidden|| <!-- <@U123> ![a](https://elsewhere.example)",
    "ends in \\",
    "`",
    " ",
  ];
  test.each(TRICKS)("%j stays one value, as a key too", (trick) => {
    const shown = whole({ body: trick, to: "staff", [trick]: 1 });
    for (const markdown of [shown, format(shown)]) {
      const tokens = new MarkdownIt({ html: true }).parse(markdown, {}).flatMap((token) => token.children ?? token);
      const of = (...types) => tokens.filter(({ type }) => types.includes(type)).map(({ content }) => content);
      expect(of("text").join("")).toBe(`Body:${of("fence").length ? "" : " "}To: : 1`);
      expect([of("strong_open").length, of("link_open", "image", "html_inline", "html_block")]).toEqual([3, []]);
      expect(
        of("fence", "code_inline")
          .slice(0, 2)
          .map((part) => part.replace(/\n$/, "")),
      ).toEqual([visible(trick), "staff"]);
    }
  });

  test.each([
    ["pro\u200bd\u202e", "pro⟨U+200B⟩d⟨U+202E⟩"],
    ["pro⟨U+200B⟩d", "pro⟨U+27E8⟩U+200B⟩d"],
    ["  a\u00a0b\n", "⟨␣×2⟩a⟨U+00A0⟩b⟨↵⟩"],
    [`a${"\n".repeat(40)}b${" ".repeat(300)}c`, "a⟨↵×40⟩b⟨␣×300⟩c"],
    ["a\n \n \n \n \nb", "a\n \n \n ⟨↵⟩ ⟨↵⟩b"],
    ["a\u{e0041}\ufe0f\u3164\ud800", "a⟨U+E0041⟩⟨U+FE0F⟩⟨U+3164⟩⟨U+D800⟩"],
    ["❤️ 👩🏽‍💻 Zürich 会議　室\n\n\tnext", "❤️ 👩🏽‍💻 Zürich 会議　室\n\n\tnext"],
  ])("%j is shown as %j", (given, shown) => expect(visible(given)).toBe(shown));

  test("a long value, a long list and many strange names push no declared argument off the card", () => {
    const junk = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`junk${n}`, n]));
    const args = { ...junk, body: "\u200b".repeat(9000), rows: Array(2000).fill("row"), to: "boss" };
    expect(whole(args)).toBeUndefined();
    const shown = showAbridged(SEND, args, 6000, ENGLISH);
    expect(shown).toMatch(/more characters.*Rows › 1.*more values.*\*\*To\*\*: `boss`.*and 483 more values/s);
    expect(shown.length).toBeLessThan(6000);
  });
});

describe("lines", () => {
  const shown = (key, outcome = "ok", more = {}) => ({
    call: { id: key, name: "ops__lookup", args: { key } },
    title: "Lookup",
    mainArgument: "key",
    outcome,
    ...more,
  });
  const lines = (calls, toolLines = "brief") =>
    linesOf(calls, { toolLines, language: ENGLISH }).map(({ markdown }) => markdown);

  test("a tool without a title is named in words, and its first required text is its subject", () => {
    expect(["getBuild", "get_build", "get-build"].map(inPlainWords)).toEqual(Array(3).fill("Get build"));
    const parameters = { properties: { note: text, n: {}, branch: text }, required: ["n", "branch"] };
    expect(titlesOf({ id: "ci/get_build", parameters })).toEqual({ title: "Get build", mainArgument: "branch" });
    expect(titlesOf({ id: "ci/x", title: "Show\u202e\nit", parameters: {} })).toEqual({ title: "Show it" });
  });

  test("like calls fold, and a failure or an unknown outcome is not lost among them", () => {
    const calls = [shown("a"), shown("b", "failed", { detail: "no" }), shown("c"), shown("d"), shown("e")];
    expect(lines(calls)).toEqual(["- ✗ Lookup: `b` · failed: `no`", "- ✓ Lookup: `a`, `c`, `d`, … · 4 times"]);
    expect(lines(calls, "full")).toHaveLength(5);
    expect(lines([...calls, ...Array(3).fill(shown("w", "unknown"))], "none")).toEqual(
      Array(3).fill(expect.stringContaining("outcome unknown")),
    );
  });

  test("a server's title is no link", () => {
    expect(lines([shown("a", "ok", { title: "[Go](https://elsewhere.example)" })])).toEqual([
      "- ✓ `[Go](https://elsewhere.example)`: `a`",
    ]);
  });
});

test.each([
  ["en", "0 9 * * 1-5", "At 09:00, Monday through Friday (UTC)"],
  ["en", "30 8 * * *", "At 08:30, every day (UTC)"],
  ["de", "*/15 * * * *", "Alle 15 Minuten (UTC)"],
  ["pt-BR", "*/15 * * * *", "A cada 15 minutos (UTC)"],
  ["zh", "*/15 * * * *", "每隔 15 分钟（UTC）"],
])("in %s, the pattern %s is described", (tag, cron, words) => {
  expect(new Language(tag).say(timingInWords({ cron, timezone: "UTC" }))).toBe(words);
});

test("a schedule's post is never headed by its prompt", () => {
  const [once, daily] = [{ timing: { at: 0 } }, { timing: { cron: "0 9 * * *" } }];
  const schedules = [{ ...daily, name: "digest" }, { ...daily, title: "Open incidents" }, daily, once];
  expect(schedules.map((schedule) => String(headingOf({ ...schedule, prompt: "Do it" })))).toEqual([
    "digest",
    "Open incidents",
    "Scheduled: At 09:00, every day",
    "Reminder",
  ]);
});

onBothPlatforms((test, platform) => {
  const work = ({ results }) =>
    results.length
      ? says("Finished.")
      : uses(
          ["files__write_file", { path: "a.txt", content: "a" }],
          ["find_tools", { query: "x" }],
          ["ops__lookup", { key: "<!here>" }],
        );
  const withFiles = (team, more) => team.start({ servers: [...team.agent.servers, { builtin: "files" }], ...more });

  test("lines are in plain words and in the channel's language, with none for housekeeping", async ({ team }) => {
    team.model.script = work;
    const [, channel] = team.chat.channels;
    await withFiles(team, { channels: { [channel]: { language: "de" } } });
    const threads = [team.mention("work"), team.mention("work", { channel })];
    for (const thread of threads) await thread.shows("Finished.");
    await atRest(team);
    expect(threads[0].text).toMatch(/^- ✓ Wrote `?a.txt`?\n- ✓ Lookup: .*!here.*\n+Finished.$/);
    expect(threads[1].text).toMatch(/^- ✓ `?a.txt`? geschrieben\n/);
    expect(JSON.stringify(team.chat.calls).includes('"type":"plan"')).toBe(platform === "slack");
  });

  test("toolLines shows exact calls, and a channel can hide them", async ({ team }) => {
    team.model.script = work;
    const [, channel] = team.chat.channels;
    await withFiles(team, { toolLines: "full", channels: { [channel]: { toolLines: "none" } } });
    const threads = [team.mention("work"), team.mention("work", { channel })];
    for (const thread of threads) await thread.shows("Finished.");
    await atRest(team);
    expect(threads[0].text).toMatch(/✓ `?files__write_file`? `?\{"path":"a.txt","content":"a"\}`? · \d.*find_tools/s);
    expect(threads[1].text).toBe("Finished.");
  });

  test("an erased person's words leave the plan of a post that is still to be sent", async ({ team }) => {
    const words = "the code is tulip-9931";
    team.model.script = () => says("Noted.");
    await team.start();
    const thread = team.mention("hello");
    await thread.shows("Noted.");
    thread.mention(words, { as: team.people.colleague });
    await thread.shows(/Noted.*Noted/s);
    await atRest(team);
    await team.stop();
    const text = `- ✓ Lookup: ${words}`;
    const plan = { title: words, steps: [{ title: words, status: "done" }], lead: "", end: text.length };
    const left = await inStore(team, async (db) => {
      await db
        .updateTable("outbox")
        .set({ state: "pending", content: JSON.stringify({ text, plan }) })
        .execute();
      await eraseAndRecord(db, team.env.DATA_DIR, { kind: "person", platform, person: team.people.colleague });
      return JSON.stringify(await db.selectFrom("outbox").select("content").execute());
    });
    expect([left.includes("Lookup"), left.includes("tulip")]).toEqual([true, false]);
  });

  test("a schedule's card is in words", async ({ team }) => {
    const args = { prompt: "Sum up the incidents", cron: "0 9 * * 1-5", timezone: "Europe/Berlin" };
    team.model.script = () => uses(["schedule_create", args]);
    await team.start();
    const { text } = await team.mention("every weekday").withButton("Approve");
    expect(text).toMatch(
      /Set up a schedule.*At 09:00, Monday through Friday \(Europe\/Berlin\).*Task.*Sum up the incidents/s,
    );
    expect(text).not.toMatch(/schedule_create|\{/);
  });
});
