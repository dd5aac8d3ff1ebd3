import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { test as base, describe, expect, onTestFinished, vi } from "vitest";
import { Agent, tool } from "../../src/index.ts";
import { applyStyle } from "../../src/plugins/code/chart/style.ts";
import code from "../../src/plugins/code/index.ts";
import { monotonicMs, SCRIPT } from "../../src/plugins/code/limits.ts";
import { filesIn } from "../../src/plugins/code/script/files.ts";
import runJob from "../../src/plugins/code/script/job.ts";
import { writeSheets } from "../../src/plugins/code/script/write-sheets.ts";
import { tempDir } from "../cli/data/harness.ts";
import { listen } from "../support/loopback.ts";
import { says, startModel, uses } from "../support/model.ts";
import { runTool } from "../support/run-tool.ts";
import { deferred, until } from "../support/until.ts";
import { write } from "./harness.ts";

const [scriptTool, totalsTool, chartTool] = code({ options: { name: "code" } }).tools;

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  desk: async ({}, use) => {
    const dir = tempDir();
    const workspace = join(dir, "workspace");
    write(dir, { "outside.csv": "secret,n\nwalnut,1", "workspace/sales.csv": "Sales\ncity;total\nRome;1,5\nOslo;2" });
    const context = { workspace, threadWorkspace: join(workspace, "thread"), signal: new AbortController().signal };
    await use({
      dir,
      workspace,
      run: (code, more) => runTool(scriptTool, { code }, { ...context, ...more }),
      totals: (file) => runTool(totalsTool, { file }, context),
      plainChart: (args) => runTool(chartTool, args, context),
      chart: (spec, name) => runTool(chartTool, { spec, name }, context),
    });
  },
});

const ok = (text) => ({ outcome: "ok", text: expect.stringMatching(text) });
const failed = (text) => ({ outcome: "failed", text: expect.stringMatching(text) });

describe("a script", () => {
  test("has its full time after the clock was set", async ({ desk }) => {
    const clock = vi.spyOn(Date, "now").mockReturnValue(0);
    onTestFinished(() => clock.mockRestore());
    expect(await desk.run("let sum = 0; for (let n = 0; n < 1e5; n++) sum++; sum")).toMatchObject({ text: "100000" });
  });

  test.for([
    ["6 * 7", "42"],
    ["const rows = files.table('sales.csv')\nrows.length; // rows", "2"],
    ["console.log(1)", "1"],
    ["async function main() { return 3 }\nmain()", "3"],
  ])("gives the value of its last expression: %j", async ([code, text], { desk }) => {
    expect((await desk.run(code)).text.split("\n")[0]).toBe(text);
  });

  test("gives what it logs and returns, also what JSON would lose", async ({ desk }) => {
    const { text } = await desk.run(`
      console.log("é\\0", 1n, new Map([["a", new Set([NaN])]]));
      return [(1234.5).toLocaleString("de"), new Intl.NumberFormat("en").format(1e3), new Date("2024-03-01").getMonth()];`);
    expect(text).toBe('é\0 1 {"a":["NaN"]}\n["1.234,5","1,000",2]');
  });

  test.for([
    "[{ n: 1 }, null].forEach(async (row) => row.n);",
    "[null].forEach(async ({ n }) => n);",
    "async function read(row) { await 0; return row.n } read(null); await 0;",
    "class A { static async read(row) { return row.n } } A.read(null);",
    "({ async ['read'](row) { return row.n } }).read(null);",
    "Promise.resolve(null).then((row) => row.n);",
    "Promise.all([null].map(async (row) => row.n));",
    "new Promise(() => null.n);",
    "(async function* () { yield null.n })().next();",
  ])("fails on an error that nothing handles: %s", async (script, { desk }) => {
    expect(await desk.run(`\n${script}\nreturn 1;`)).toMatchObject(failed(/TypeError.*\nAt line 2/));
  });

  test("goes on after errors that it handles, however late", async ({ desk }) => {
    const { text } = await desk.run(`
      async function fail() { throw new Error("no") }
      const early = fail(); await 0; await 0;
      try { await early } catch {}
      await fail().finally(() => {}).catch(() => {});
      class A { n = 2; async get(m = 1) { return this.n * m + arguments.length } }
      const twice = async (a) => async (b) => a + b;
      return [(await Promise.allSettled([fail()]))[0].status, await Promise.any([fail(), 1]), await new A().get(3),
        await (await twice(1))(2), early instanceof Promise];`);
    expect(text).toBe('["rejected",1,7,3,true]');
  });

  test.for([
    ["new Map([['a', 1]]).values()", "[1]"],
    ["new Map([[['a'], 1], [['b'], 2]])", '[[["a"],1],[["b"],2]]'],
    ["new Float64Array([0.5])", "[0.5]"],
    ["12345678901234567891n.toLocaleString()", "12,345,678,901,234,567,891"],
    ["async function* g() { yield 1; null.n } try { for await (const n of g()); } catch { return 2 }", "2"],
  ])("loses nothing of %s", async ([code, text], { desk }) => {
    expect((await desk.run(code)).text).toBe(text);
  });

  test("has changed nothing if it fails before a write, or writes a workbook's rows again", async ({ desk }) => {
    expect(await desk.run("null.n")).toMatchObject({ outcome: "failed", unchanged: true });
    expect(await desk.run("files.write('a', 'b'); null.n")).toMatchObject({ outcome: "failed", unchanged: false });
    vi.useFakeTimers({ toFake: ["Date"], now: new Date("2024-03-01") });
    onTestFinished(() => void vi.useRealTimers());
    write(desk.workspace, { "seen.xlsx": await writeSheets("seen.xlsx", [{ grid: [["id"], [7]] }]) });
    vi.useRealTimers();
    expect(await desk.run("files.writeTable('seen.xlsx', [{ id: 7 }])")).toMatchObject({ unchanged: true });
  });

  test("sorts texts as people do", async ({ desk }) => {
    const { text } = await desk.run(`return [["b", "Z", "ä", "A"].sort((a, b) => a.localeCompare(b)),
      ["z", "ä"].sort((a, b) => a.localeCompare(b, "sv")), ["a10", "a9"].sort(new Intl.Collator("en", { numeric: true }).compare)].join(" ")`);
    expect(text).toBe("A,ä,b,Z z,ä a9,a10");
  });

  test("formats a time of day without its date", async ({ desk }) => {
    const script = 'return Intl.DateTimeFormat("de", { timeZone: "Asia/Tokyo", timeStyle: "short" }).format(0)';
    expect((await desk.run(script)).text).toBe("09:00");
  });

  test.for([
    ["files.write('a.bin', new Uint8Array(99));\nfiles.read('a.bin')", /a\.bin is not text.*\nAt line 2/],
    ["console.log('so far');\nnothing.here", /^ReferenceError.*\nAt line 2: nothing.here\n.*\nso far$/],
    ["1;\n\nlet a = ;", /^SyntaxError.*\nAt line 3/],
    ["\nfiles.table('missing.csv')", /missing\.csv: no such file.*\nAt line 2/],
    ["const rows = [{}];\nconsole.log(1);\nrows.map((row) => {\n  return row.a.b;\n});", /^TypeError.*\nAt line 4/],
    ["tools.look({ key: 'x'.repeat(1e6) }).catch(console.log); await tools.look(1)", /one object.*over 100000/s],
    ["async function main() {\n  await 1;\n  nothing.here;\n}\nmain();", /^ReferenceError.*\nAt line 3/],
    ["(async () => {\n  String(await 1);\n  nothing.here;\n})();", /^ReferenceError.*\nAt line 3/],
    ["require('fs')", /This is not Node/],
    ["(function again() { again(); })()", /stack overflow/],
    ["await new Promise(() => {})", /nothing will resolve/],
    ["throw { why: 1 }", /\{"why":1\}/],
    ["const all = []; for (;;) all.push(new Uint8Array(1 << 24));", /over 256 MB/],
    ["for (;;) files.write('big', 'x'.repeat(26 * 2 ** 20))", /over 25 MB/],
    [" ", /Give `code`/],
  ])("%j fails with its cause", async ([code, why], { desk }) => {
    expect(await desk.run(code)).toMatchObject(failed(why));
  });

  test("keeps text that only looks like a last call", async ({ desk }) => {
    expect((await desk.run("return `\nmain();`")).text).toBe("\nmain();");
  });

  test("finds nothing of Node, also by way of what it is given", async ({ desk }) => {
    const { text } = await desk.run(`
      return [files.read, console.log, tools.any].map((given) => given.constructor("return typeof process")());`);
    expect(JSON.parse(text)).toEqual(["undefined", "undefined", "undefined"]);
  });

  test("is interrupted at its deadline, and gives its log", async ({ desk }) => {
    const deadline = monotonicMs() + 600_000;
    // The job sets the zone of its process, which here is the test's.
    vi.stubEnv("TZ", "UTC");
    onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
    const skipTime = async () => {
      vi.spyOn(process.hrtime, "bigint").mockReturnValue(BigInt(Math.ceil(deadline * 1e6)));
      return "";
    };
    const code = "console.log('began');\nawait tools.skip();\nfor (;;) Math.abs(1);";
    const result = await runJob({ code, workspace: desk.workspace, deadline }, skipTime);
    expect(result).toMatchObject(failed(/takes over 30 seconds.*began/s));
  });

  test("that logs without end is cut", async ({ desk }) => {
    const { text } = await desk.run("for (let n = 0; n < 300; n++) console.log('x'.repeat(1e4)); return 'end'");
    expect(text).toMatch(/^\[Output past 1000000 characters.*\nx+\n/);
    expect(text.length).toBeLessThan(SCRIPT.outputChars + 100);
  });

  test("waits while others run, and starts once one is stopped", async ({ desk }) => {
    const stops = Array.from({ length: SCRIPT.atOnce }, () => new AbortController());
    const endless = stops.map(({ signal }, n) => desk.run(`files.write("running/${n}", ""); for (;;) {}`, { signal }));
    const running = join(desk.workspace, "running");
    await until("all to run", () => stops.every((_, n) => existsSync(join(running, `${n}`))));
    let stopped = false;
    const next = desk.run("return tools.stopped()", { callTool: async () => ({ outcome: "ok", text: `${stopped}` }) });
    // Time enough for it to run, had it started.
    await desk.chart({});
    stopped = true;
    for (const stop of stops) stop.abort(new Error("Stopped."));
    expect(await next).toMatchObject(ok(/^true$/));
    expect(await Promise.all(endless)).toEqual(stops.map(() => failed(/Stopped/)));
  });

  test("does not run again after a crash, and runs unasked", () => {
    expect(scriptTool).toMatchObject({ name: "run", readOnly: false, policy: "allow" });
  });
});

describe("a script's files", () => {
  test("work with and without await", async ({ desk }) => {
    const { text } = await desk.run(`
      await files.write("a/b.txt", "é");
      files.write("a/bytes", new Uint8Array([0, 255]));
      files.write("a/value.json", { n: 1 });
      return [await files.read("a/b.txt"), files.read("a/bytes", "bytes"), files.read("a/value.json"), files.list()];`);
    expect(JSON.parse(text)).toEqual(["é", [0, 255], '{"n":1}', ["a/", "sales.csv"]]);
  });

  test("a table comes with its columns and what was left out", async ({ desk }) => {
    expect(await desk.run("return files.table('sales.csv')")).toMatchObject(
      ok(/^\[\{"city":"Rome","total":1.5\},.*\n.*columns "city", "total"; row count 2.*\n.*Left out above it: "Sales"/),
    );
  });

  test("a workbook's cover is passed over, and a sheet is found by name or number", async ({ desk }) => {
    const result = await desk.run(`
      files.writeTable("book.xlsx", { Cover: [["Report"]], Data: [{ region: "North", 2024: 5 }], More: [{ a: 1 }, { b: 2 }] });
      console.log(files.table("book.xlsx"), files.table("book.xlsx", "more"), files.table("book.xlsx", 1));
      files.table("book.xlsx", "Less");`);
    expect(result).toMatchObject(failed(/no sheet "Less". It has "Cover", "Data", "More"/));
    expect(result.text).toContain('[{"2024":5,"region":"North"}] [{"a":1,"b":null},{"a":null,"b":2}] []');
    expect(result.text).toContain('columns "region", "2024"');
  });

  test("count what was written, also after a large one is read", async ({ desk }) => {
    // Without a script there is no time limit to race.
    const use = filesIn(
      desk.workspace,
      () => Infinity,
      () => {},
    );
    const text = "x".repeat(21 * 2 ** 20);
    const errors = Array.from({ length: 5 }, () => {
      const { error } = use(JSON.stringify(["write", "a", text]));
      use(JSON.stringify(["read", "a"]));
      return error;
    });
    expect(errors).toEqual([...Array(4), expect.stringContaining("100 MB in all")]);
  });

  test("a column may have any name", async ({ desk }) => {
    write(desk.workspace, { "odd.csv": '__proto__,"a""]: 1, `b"\nx,y' });
    expect((await desk.run("return files.table('odd.csv')")).text).toContain('[{"__proto__":"x","a\\"]: 1, `b":"y"}]');
  });

  test("stay in the workspace, also through links", async ({ desk }) => {
    symlinkSync(desk.dir, join(desk.workspace, "up"));
    symlinkSync(join(desk.dir, "new.csv"), join(desk.workspace, "dangling.csv"));
    const paths = ["../outside.csv", join(desk.dir, "outside.csv"), "up/outside.csv", "up", "dangling.csv"];
    const { text } = await desk.run(`
      for (const path of ${JSON.stringify(paths)})
        for (const use of [files.read, files.table, files.list, (path) => files.write(path, "x")])
          try { console.log("reached", use(path)); } catch (error) { console.log(error.message); }`);
    expect(text.split("\n")).toEqual(Array(20).fill(expect.stringContaining("outside the workspace")));
    expect(readdirSync(desk.dir)).toEqual(["outside.csv", "workspace"]);
  });
});

describe("a script's tools", () => {
  test("overlap, up to a limit", async ({ desk }) => {
    const full = deferred();
    let [open, most] = [0, 0];
    async function callTool(name, { n }) {
      most = Math.max(most, ++open);
      if (open === SCRIPT.toolCallsAtOnce) full.resolve();
      await full.promise;
      open--;
      return { outcome: "ok", text: `${name} ${n}` };
    }
    const code = "return (await Promise.all(Array.from({ length: 50 }, (_, n) => tools.look({ n })))).at(-1)";
    expect([(await desk.run(code, { callTool })).text, most]).toEqual(["look 49", SCRIPT.toolCallsAtOnce]);
  });

  test("that fail are named, also if nothing awaits them", async ({ desk }) => {
    const callTool = async () => ({ outcome: "failed", text: "No." });
    expect(await desk.run("[1, 2].forEach(async () => await tools.look())", { callTool })).toMatchObject(
      failed(/tools.look: No/),
    );
    expect(await desk.run("[1, 2].forEach(() => tools.look())", { callTool })).toMatchObject(
      ok(/Failed tool calls: 2. The first: tools.look: No/),
    );
  });

  test("are counted", async ({ desk }) => {
    const callTool = async () => ({ outcome: "ok", text: "" });
    expect(await desk.run("for (;;) await tools.look()", { callTool })).toMatchObject(
      failed(/at most 1000 tool calls/),
    );
  });

  test("throw at their line when they fail, and their files reach the thread", async ({ desk }) => {
    const files = [{ name: "a.txt", type: "text/plain", data: Buffer.from("a") }];
    const callTool = async (name) =>
      name === "share" ? { outcome: "ok", text: "", files } : { outcome: "failed", text: "No." };
    expect(await desk.run("await tools.share();\nawait tools.look();", { callTool })).toMatchObject({
      ...failed(/tools.look: No.\nAt line 2/),
      files,
    });
  });
});

describe("totals", () => {
  test("are given in all and by label, without the file's own row of totals", async ({ desk }) => {
    write(desk.workspace, { "thread/fuel.csv": "Fuel\nvan;litres\nred;0,1\nblue;7\nred;0,2\nblue;\nTotal;7,3" });
    const lines = (await desk.totals("fuel.csv")).text.split("\n");
    expect(lines.slice(0, 4)).toEqual([
      'Sum of "litres": 7.3 (3 values, average 2.43333333333, lowest 0.1, highest 7)',
      'Sum of "litres" by "van", highest first: "blue" 7, "red" 0.3',
      "Rows: 4",
      'Rows by "van", highest first: "red" 2, "blue" 2',
    ]);
    expect(lines.slice(4).join()).toContain("Total");
  });

  test("name the columns that they leave out, and stay in the workspace", async ({ desk }) => {
    const rows = Array.from({ length: 51 }, (_, n) => `part-${n},2`);
    write(desk.workspace, { "parts.csv": ["part,count", ...rows].join("\n") });
    expect(await desk.totals("parts.csv")).toEqual(ok(/"count": 102 .*columns "part", use a script/s));
    expect(await desk.totals("../outside.csv")).toEqual(failed(/outside the workspace/));
    expect(await desk.totals("../../outside.csv")).toEqual(failed(/outside the workspace/));
  });
});

describe("a chart", () => {
  test.for([
    { labels: ["May", "June"], values: [3, 5] },
    { type: "pie", file: "sales.csv", title: "Sales" },
    { type: "line", file: "sales.csv", x: "city", y: "total" },
    { type: "scatter", labels: [1, 2], values: [3, 5] },
    { labels: ["May", "June"], values: [3, 5], file: "absent.csv", spec: { data: { type: "object" } } },
    { labels: ["city", "total"], values: [1], file: "sales.csv" },
  ])("needs no spec: %j", async (args, { desk }) => {
    expect(await desk.plainChart(args)).toMatchObject({ outcome: "ok", files: [{ type: "image/png" }] });
  });

  test("says which plain arguments are missing, and chooses among no columns", async ({ desk }) => {
    write(desk.workspace, { "wide.csv": "city,cost,price\nRome,1,2" });
    expect(await desk.plainChart({ file: "wide.csv" })).toEqual(failed(/`x` and `y`.*cost.*price/));
    expect(await desk.plainChart({ file: "../outside.csv" })).toMatchObject({ outcome: "failed" });
    const { text } = await desk.plainChart({ labels: ["a"], values: [1, 2] });
    expect((await desk.plainChart(JSON.parse(/\{.*\}/.exec(text)[0]))).outcome).toBe("ok");
  });

  const encoding = { x: { field: "city" }, y: { field: "total", type: "quantitative" } };
  const bars = (more) => ({ data: { url: "sales.csv" }, mark: { type: "bar", color: "#ff0000" }, encoding, ...more });

  /** The share of the picture that bars cover. */
  async function covered({ files: [{ data }] }) {
    const pixels = await sharp(data).removeAlpha().raw().toBuffer();
    let red = 0;
    for (let at = 0; at < pixels.length; at += 3) if (pixels[at] > 250 && pixels[at + 1] < 5) red++;
    return (red * 3) / pixels.length;
  }

  test("of a workspace table is a wide PNG, for the thread and in the workspace", async ({ desk }) => {
    const result = await desk.chart(JSON.stringify(bars({ title: "<b> & \u0001 Продажи" })), "../by city.png");
    expect(result).toMatchObject({ ...ok(/Left out above it/), files: [{ name: "..by city.png", type: "image/png" }] });
    expect((await sharp(result.files[0].data).metadata()).width).toBeGreaterThanOrEqual(1000);
    expect(await covered(result)).toBeGreaterThan(0.3);
    expect(readFileSync(join(desk.workspace, "thread/charts/..by city.png")).equals(result.files[0].data)).toBe(true);
  });

  test("finds a column with a dot in its name, and fields that transforms make", async ({ desk }) => {
    const result = await desk.chart(
      bars({
        data: { values: [{ "No. [1]": "a", q1: 1, q2: 2 }] },
        transform: [{ fold: ["q1", "q2"] }, { calculate: "datum.value * 2", as: "twice" }],
        encoding: { x: { field: "No. [1]" }, y: { field: "twice", aggregate: "sum" } },
      }),
    );
    expect(await covered(result)).toBeGreaterThan(0.3);
  });

  test("has wide bars on an axis of time", async ({ desk }) => {
    const values = ["2024-01-01", "2024-02-01", "2024-03-01"].map((day) => ({ day, total: 1 }));
    const x = { field: "day", type: "temporal" };
    expect(await covered(await desk.chart(bars({ data: { values }, encoding: { ...encoding, x } })))).toBeGreaterThan(
      0.3,
    );
  });

  test.for([
    [["Week 10", "Week 9"], {}, { sort: ["Week 9", "Week 10"] }],
    [["Januar", "Februar"], {}, { sort: null }],
    [["Januar", "Februar"], { sort: "-y" }, { sort: "-y" }],
    [["2024-Q2", "2024-Q1"], {}, expect.not.objectContaining({ sort: null })],
    [["2023", "2024"], { type: "temporal" }, { type: "ordinal" }],
    [[2023, 2024], { type: "quantitative" }, { axis: { format: "d" } }],
  ])("of %j with %j gets an axis to suit", ([labels, given, expected]) => {
    const x = { field: "when", ...given };
    applyStyle({ mark: "line", encoding: { x } }, new Map([["when", new Set(labels)]]));
    expect(x).toMatchObject(expected);
  });

  test("says when no font has its letters", async ({ desk }) => {
    // Three rare scripts, of which a machine will lack at least one.
    const result = await desk.chart(bars({ title: "Ελλάδα \u{13000}\u{17000}\u{1b170}" }));
    expect(result).toMatchObject(ok(/no font for letters/));
    expect((await desk.chart(bars({ title: "Ελλάδα שלום عربي" }))).text).not.toContain("no font");
  });

  test.for([
    [{ encoding: { ...encoding, y: { field: "Total" } } }, /no field "Total". The nearest is "total"/],
    [{ encoding: { ...encoding, y: { field: "city", type: "quantitative" } } }, /"city" is not quantitative.*"Rome"/],
    [{ encoding: { ...encoding, y: { field: "total", aggregate: "total" } } }, /Invalid aggregation operator "total"/],
    [{ mark: "pie" }, /A pie is "arc"/],
    [{ mark: "image" }, /cannot be drawn/],
    [{ data: undefined }, /no data/],
    [{ data: { values: [] } }, /no rows/],
    [{ data: { url: "../outside.csv" } }, /outside the workspace/],
    [{ transform: [{ filter: "datum.total > 9" }] }, /chart is empty/],
    [{ transform: [{ calculate: "datum.constructor.constructor('return 1')()", as: "a" }] }, /not valid Vega-Lite/],
    [{ width: 50_000 }, /too large/],
  ])("with %j is refused", async ([change, why], { desk }) => {
    expect(await desk.chart(bars(change))).toEqual(failed(why));
  });

  test("loads nothing from the network", async ({ desk }) => {
    let requests = 0;
    const site = await listen((_request, response) => response.end(String(++requests)));
    onTestFinished(site.close);
    const lookup = { lookup: "city", from: { data: { url: `${site.origin}/a.csv` }, key: "city", fields: ["x"] } };
    expect(await desk.chart(bars({ transform: [lookup] }))).toEqual(failed(/only workspace files/));
    const linked = bars({ encoding: { ...encoding, href: { value: site.origin } }, background: `url(${site.origin})` });
    expect([(await desk.chart(linked)).outcome, requests]).toEqual(["ok", 0]);
  });
});

test("the library's agent runs scripts under its rules, and keeps charts in its workspace", async ({ desk }) => {
  const model = await startModel();
  onTestFinished(model.close);
  const code = `files.writeTable("rates.csv", [{ city: "Rome", rate: Number(await tools.rate()) }]); await tools.pay();`;
  const spec = { data: { url: "rates.csv" }, mark: "arc", encoding: { theta: { field: "rate" } } };
  model.script = ({ results }) =>
    results.length ? says("Done.") : uses(["code__run", { code }], ["code__chart", { spec }]);
  let paid = false;
  const tools = [
    tool({ name: "rate", description: "The rate.", readOnly: true, run: () => "1.5" }),
    tool({ name: "pay", description: "Pays.", run: () => (paid = true) }),
  ];
  const servers = [{ builtin: "code" }];
  const agent = new Agent({ model: "scripted", endpointUrl: model.url, servers, tools, workspace: desk.workspace });
  onTestFinished(() => agent.close());

  const ends = [];
  for await (const event of agent.run("Go")) if (event.type === "tool_end") ends.push(event);
  expect(ends.filter(({ name }) => name.startsWith("code__"))).toMatchObject([
    failed(/tools.pay: .*directly/),
    ok(/charts.chart.png/),
  ]);
  expect([paid, existsSync(join(desk.workspace, "charts/chart.png"))]).toEqual([false, true]);
});
