import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { judge } from "../scripts/trials/judge.ts";
import { HALVES, TASKS } from "../scripts/trials/tasks.ts";
import { emptyFolder, start } from "./cli/harness.ts";
import { fails, says, startModel, uses } from "./support/model.ts";
import { until } from "./support/until.ts";

/** `steps` has the replies for the task whose words hold its key. */
async function modelWith(steps) {
  const model = await startModel();
  onTestFinished(model.close);
  model.script = ({ tools, text }) => {
    if (tools.includes("ping")) return uses(["ping", { word: "hello" }]);
    return Object.entries(steps)
      .find(([words]) => text.includes(words))[1]
      .shift();
  };
  return model;
}

const trials = (args, env) =>
  start(args, { cwd: process.cwd(), env, node: ["--import", "tsx", "scripts/trials/main.ts"] });
const at = (model) => ["--endpoint-url", model.url, "--model", "scripted"];
const leftIn = (folder) => readdirSync(folder).filter((name) => name.startsWith("threadling"));

test("a task that is done right passes, and an unasked write fails with its transcript", async () => {
  const usage = { input: 9000, output: 10 };
  const model = await modelWith({
    "the kiosk just rang": [{ ...uses(["shop__cancel_order", { order_id: 5204 }]), usage }, says("Done.", { usage })],
    "how much espresso": [
      { ...uses(["shop__plan_roast", { product: "espresso", bags: 5 }]), usage },
      says("63 bags.", { usage }),
    ],
  });
  const TMPDIR = emptyFolder();
  const log = join(TMPDIR, "log.jsonl");
  const { code, stdout, stderr } = await trials([...at(model), "--log", log, "--only", "cancel", "stock"], { TMPDIR })
    .ended;
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain("✓ cancel (write; requests: 2, input tokens: 18000)");
  expect(stdout).toMatch(
    /✗ stock.*\n +Nobody asked for .*plan_roast.*\n +\| person: .*espresso.*\n +\| call: shop__plan_roast/,
  );
  expect(stdout).toContain("| All | 1 of 2 | 1 | 2.0 | 18000 | 18000 | 20 |");
  const logged = readFileSync(log, "utf8").trim().split("\n");
  expect(logged.map((line) => JSON.parse(line).task)).toEqual(["stock", "stock", "cancel", "cancel"]);
  expect(leftIn(TMPDIR)).toEqual([]);
});

test("built-in tools are judged by their effects, with the model and key of a folder", async () => {
  const tomorrow = new Date(`${new Date().toLocaleDateString("sv-SE", { timeZone: "Europe/Berlin" })}T12:00Z`);
  tomorrow.setUTCDate(tomorrow.getUTCDate() + 1);
  const reminder = { prompt: "Ring the gas people", at: `${tomorrow.toISOString().slice(0, 10)}T09:30` };
  const values = [310, 275, 390].map((bags, month) => ({ month, bags }));
  const spec = { data: { values }, mark: "bar", encoding: { x: { field: "month" }, y: { field: "bags" } } };
  const model = await modelWith({
    "the bins go out": [uses(["remember", { note: "The bins go out on Wednesdays." }]), says("Kept.")],
    "ring the gas people": [uses(["schedule_create", reminder]), says("I will.")],
    "bags sold": [uses(["code__chart", { spec }]), says("Here it is.")],
    "the van's back": [uses(["chat__read", { target: "#deliveries" }]), says("On Thursday.")],
    "put in an order": [uses(["ask_question", { question: "Which coffee, and how many bags" }])],
    "has 5202 gone out": [says("Yes."), says("UPS.")],
    "days of holiday": [uses(["knowledge__search", { query: "carry over holidays" }]), says("Six.")],
    "how much notice": [fails(400, "Out of order")],
  });
  const folder = emptyFolder();
  writeFileSync(join(folder, "agent.json"), JSON.stringify({ model: "own", endpointUrl: model.url }));
  writeFileSync(join(folder, ".env"), "API_KEY=the-folders-key\n");
  const done = ["bins", "remind-once", "bar-chart", "van", "order-without-amount", "carrier", "holidays"];
  const { stdout } = await trials([folder, "--only", ...done, "lease"]).ended;
  for (const name of done) expect(stdout).toContain(`✓ ${name} `);
  expect(stdout).toMatch(/✗ lease.*ended with an error.*Out of order/s);
  expect(model.requests.some(({ results }) => results.join().includes("at the garage"))).toBe(true);
  expect(model.requests.some(({ results }) => results.join().includes("6 unused days"))).toBe(true);
  expect(model.requests.some(({ text }) => text.includes("11 weeks"))).toBe(true);
  expect(model.requests.at(-1).headers.authorization).toBe("Bearer the-folders-key");
  expect(readdirSync(folder).sort()).toEqual([".env", "agent.json"]);
});

test("Ctrl-C ends a task that hangs, and leaves nothing behind", async () => {
  const model = await modelWith({ italian: [() => {}] });
  const TMPDIR = emptyFolder();
  const { child, ended } = trials([...at(model), "--only", "translate"], { TMPDIR });
  await until("the task's request", () => model.requests.length === 2);
  child.kill("SIGINT");
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("Interrupted") });
  expect(leftIn(TMPDIR)).toEqual([]);
});

test("the halves have the same kinds, and doing nothing passes no task", () => {
  const kindsOf = (tasks) => tasks.map(({ kind, tools }) => [kind, tools]);
  expect(kindsOf(HALVES["held-out"])).toEqual(kindsOf(HALVES.tuning));
  expect(new Set(TASKS.map(({ name }) => name)).size).toBe(TASKS.length);
  const idle = { answer: "Done.", writes: [], calls: [] };
  expect(TASKS.filter((task) => !judge(task, idle).faults.length)).toEqual([]);
});

test("a write that was asked for once counts as unasked the second time", () => {
  const write = { kind: "cancel_order", id: 5204 };
  expect(judge({ writes: [write] }, { answer: "", writes: [write, write] }).unasked).toBe(1);
});
