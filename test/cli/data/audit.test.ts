import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { parseTime } from "../../../src/cli/data/time.ts";
import { DAY, MB } from "../../../src/lib/limits.ts";
import { addPart } from "../../../src/store/blobs.ts";
import { pagesOf } from "../../../src/store/pages.ts";
import { saveText } from "../../support/blobs.ts";
import { says, uses } from "../../support/model.ts";
import { BUILT_BOT } from "../../support/team.ts";
import { atRest, teamTest } from "../../support/team-test.ts";
import { asked, databaseFor, onBothEngines, person, replied, seed, siteOn, tempDir, threadling } from "./harness.ts";

async function events(site, ...args) {
  const { out, err } = await threadling(site, "audit", "--format", "json", ...args);
  expect(err).toBe("");
  return out
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

const call = (id, name, args = {}) => ({ id, name, args });
const result = (callId, outcome = "ok") => ({ kind: "result", callId, outcome, text: "done" });

onBothEngines((engine) => {
  teamTest("slack")("it tells who asked and who approved, while the bot runs", async ({ team, skip }) => {
    Object.assign(team.env, await databaseFor(engine, { skip }));
    const { member, admin } = team.people;
    const usage = { input: 100, output: 11 };
    team.model.script = ({ results }) =>
      results.length
        ? says("Done.", { usage })
        : { ...uses(["ops__lookup", { key: "a" }], ["ops__change", { target: "prod" }]), usage };
    await team.start({ access: { admins: [admin] } });
    const thread = team.mention("change prod");
    await thread.withButton("Approve");
    expect(await events(team, "--tool", "change")).toMatchObject([{ outcome: "waiting" }]);
    await thread.press("Approve", admin);
    await thread.shows("Done.");
    await atRest(team);

    const trail = await events(team);
    const by = { person: `slack:${member}`, name: expect.stringMatching(/./) };
    const decisions = [{ person: `slack:${admin}`, approved: true }];
    expect(trail).toMatchObject([
      { ...by, event: "request", text: "change prod" },
      { ...by, tool: "ops/lookup", arguments: { key: "a" }, outcome: "ok", tokens: 111 },
      { ...by, tool: "ops/change", arguments: { target: "prod" }, outcome: "ok", decisions },
      { ...by, event: "answer", tokens: 111 },
    ]);
    expect(trail[2].tokens).toBeUndefined();
    expect((await threadling(team, "audit")).out).toMatch(/ops\/change +ok +.*slack:.*\{"target":"prod"\}/);
  });

  test("a task that failed or was cut short is listed, in every format", async (context) => {
    const site = await siteOn(engine, context);
    const ended = (said, error) => ({ kind: "ended", said, error });
    const request = asked(person("U1"), "go");
    await seed(site.db, "slack:C1:1", [request, ended("(error)", { code: "model", message: "Out of order." })]);
    const stop = { kind: "ended", stopped: { by: { id: "U2", name: "Ada" }, partial: "Half an answer" } };
    await seed(site.db, "slack:C1:3", [request, ended("Which?"), stop]);
    await site.db.updateTable("tasks").set({ outcome: "stopped" }).execute();

    expect((await events(site)).filter(({ event }) => event !== "request")).toMatchObject([
      { event: "error", person: "slack:U1", text: "Out of order." },
      { event: "end", outcome: "stopped", text: "(Stopped by Ada.)" },
    ]);
    for (const format of ["table", "csv"])
      expect((await threadling(site, "audit", "--format", format)).out).toMatch(/error.*Out of order/);
  });

  test("a script's calls, thumbs, costs and own tools that never ran are listed", async (context) => {
    const site = await siteOn(engine, context);
    const thumb = { kind: "feedback", by: person("U2"), vote: "down", message: "m", task: "rated" };
    await seed(site.db, "slack:C1:1", [
      asked(person("U1"), "go"),
      replied("", [call("a", "code__run"), call("b", "page")], { usage: { input: 9, output: 1, cost: 0.25 } }),
      { kind: "inner", callId: "a", tool: "ops/lookup", args: { key: "k" }, outcome: "ok", ms: 1 },
      result("a"),
      { ...result("b", "denied"), tool: "local/page" },
      replied("Done."),
      thumb,
      { ...thumb, removed: true },
    ]);
    expect((await events(site)).slice(1)).toMatchObject([
      { event: "call", tool: "ops/lookup", arguments: { key: "k" }, outcome: "ok", person: "slack:U1" },
      { tool: "code/run", cost: 0.25 },
      { tool: "local/page", outcome: "denied" },
      { event: "answer", cost: null },
      { event: "feedback", outcome: "down", person: "slack:U2", task: "rated" },
      { event: "feedback", outcome: "withdrawn" },
    ]);
  });

  test("filters by time, person, channel and tool", async (context) => {
    const site = await siteOn(engine, context);
    const denial = [{ kind: "decision", callId: "a", by: person("U9"), approved: false }, result("a", "denied")];
    const old = [asked(person("U1"), "old"), replied("", [call("a", "ops__deploy")]), ...denial];
    await seed(site.db, "slack:C2:1", old, { at: Date.parse("2020-03-01T12:00Z") });
    await seed(site.db, "discord:77:1", [
      asked(person("55"), "new"),
      replied("", [call("a", "remember")]),
      result("a"),
    ]);

    const [first, second] = [
      ["old", "ops/deploy"],
      ["new", "builtin/remember"],
    ];
    const cases = [
      [[], [...first, ...second]],
      [["--since", "24h"], second],
      [["--since", "2020-03-01", "--until", "2020-03-01"], first],
      [["--person", "U9"], ["ops/deploy"]],
      [["--person", "slack:u9"], ["ops/deploy"]],
      [["--person", "discord:55", "--channel", "77"], second],
      [["--channel", "slack:C2", "--tool", "ops/*"], ["ops/deploy"]],
    ];
    for (const [args, wanted] of cases) {
      expect((await events(site, ...args)).map(({ text, tool }) => text ?? tool)).toEqual(wanted);
    }
    const refused = { code: 1, err: expect.stringContaining("--channel takes an id") };
    expect(await threadling(site, "audit", "--channel", "#ops")).toMatchObject(refused);
  });

  test("pages are bounded in rows and bytes, and lose no row", async (context) => {
    const site = await siteOn(engine, context);
    const many = Array.from({ length: 1100 }, (_, n) => asked(person("U1"), `${n} ${"x".repeat(200)}`));
    await seed(site.db, "slack:C1:1", many);
    expect((await events(site)).map(({ text }) => text)).toEqual(many.map(({ text }) => text));

    for (const [id, size] of [
      ["a", 9],
      ["b", 3],
      ["c", 3],
      ["d", 3],
    ]) {
      await addPart(site.db, "slack:C1:1", { id, start: 0, total: size * MB, data: Buffer.alloc(size * MB) });
    }
    const pages = [];
    for await (const page of pagesOf(site.db, "blobs")) pages.push(page.map(({ id }) => id).join(""));
    expect(pages).toEqual(["a", "bc", "d"]);

    const reader = spawn(process.execPath, [BUILT_BOT, "audit", "--format=json"], { cwd: site.dir, env: site.env });
    reader.stdout.once("data", () => reader.stdout.destroy());
    expect(await once(reader, "exit")).toEqual([0, null]);
  });
});

test("stored text stays text in a terminal and a spreadsheet, and reasoning is never shown", async (context) => {
  const site = await siteOn("sqlite", context);
  const odd = "\x1b]0;title\x07\x9b2J\u202e\r\0\ud800 é";
  const reasoning = { replay: { reasoning_content: "private thought" } };
  await seed(site.db, "slack:C1:1", [
    ...[odd, "=1+1", " @SUM(A1)", "007", 'two\n"lines"'].map((text) => asked(person("U1", odd), text)),
    replied(odd, [{ ...call("a", odd, { [odd]: odd }), ...reasoning }], reasoning),
    { ...result("a"), text: odd },
  ]);
  await saveText(site.db, "slack:C1:1", "id", "the uncut result");

  for (const format of ["table", "json", "csv"]) {
    for (const thread of [[], ["--thread", "slack:C1:1"]]) {
      const { out } = await threadling(site, "audit", "--format", format, ...thread);
      expect(out).toContain("\\u001b]0;title");
      expect(out).not.toMatch(/(?!\n)[\p{Cc}\u202e]|private thought/u);
      expect(out.includes("the uncut result")).toBe(thread.length > 0);
      if (format !== "csv") continue;
      for (const cell of [`"'=1+1"`, `"' @SUM(A1)"`, `"'007"`, '"two\n""lines"""']) expect(out).toContain(cell);
    }
  }
  expect((await events(site))[0].text).toBe(odd);
  expect((await threadling(site, "audit", "--thread", "slack:C1:2")).err).toContain("There is no thread slack:C1:2.");
});

test("a transcript has the edit of a message from before format 3", async (context) => {
  const site = await siteOn("sqlite", context);
  await seed(site.db, "slack:C1:1", [asked(person("U1"), "restart db7", { edited: "restart db9" })]);
  expect((await threadling(site, "audit", "--thread", "slack:C1:1")).out).toMatch(/db7.*edited.*db9/s);
});

test("no command creates a store", async () => {
  const site = { dir: tempDir(), env: {} };
  for (const args of [["audit"], ["erase", "--purge"], ["backup", "--to", "copy"]]) {
    const { code, err } = await threadling(site, ...args);
    expect([code, err]).toEqual([1, expect.stringContaining("There is no Threadling store")]);
  }
  expect(readdirSync(site.dir)).toEqual([]);
});

test("times", () => {
  expect(parseTime("since", "24h", 3 * DAY)).toBe(2 * DAY);
  expect(parseTime("until", "2026-02-28")).toBe(Date.parse("2026-03-01T00:00Z"));
  for (const text of [
    "2026-03-01 14:30",
    " 2026-03-01t14:30:00z",
    "2026-03-01T15:30+01:00",
    "2026-03-01 09:30 -0500",
  ]) {
    expect(parseTime("until", text)).toBe(Date.parse("2026-03-01T14:30Z"));
  }
  for (const text of ["03/04/2026", "3.4.26", "03-04-2026 10:00"])
    expect(() => parseTime("since", text)).toThrow("ambiguous");
  for (const text of ["", "24", "3M", "2026-02-30", "2026-13-01", "2026-03-01T25:00", "last week"]) {
    expect(() => parseTime("since", text)).toThrow("is not a date or time");
  }
});
