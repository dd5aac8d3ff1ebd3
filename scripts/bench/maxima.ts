// Each stated limit at its maximum, in a fresh process whose heap is capped.
import { LIMITS, MB, MINUTE } from "../../src/lib/limits.ts";
import { until } from "../../test/support/until.ts";
import { amount, interleave, verdict } from "./figures.ts";
import * as inputs from "./inputs.ts";
import { Rig, withTools } from "./rig.ts";

const CAPS = { stallMs: 250, heapMb: 512, peakMb: 1024, ms: MINUTE };
const NODE_OPTIONS = `--max-old-space-size=${CAPS.heapMb} --import=${new URL("./stall.mjs", import.meta.url)}`;

const { fileBytes, toolResultBytes, answerChars, messageChars, httpBodyBytes } = LIMITS;
/** JSON's escapes count towards these limits. */
const [RESULT, STREAM] = [toolResultBytes * 0.95, LIMITS.modelStreamBytes * 0.95];
const answerOf = (part, length = answerChars - 100) => inputs.textOf(length, part);

const MAXIMA = [
  ["A message of 100,000 characters", (rig) => inputs.message(rig, messageChars)],
  ["100 such requests waiting", (rig) => inputs.waiting(rig, LIMITS.waitingMessages, messageChars - 40)],
  ["200 such messages as context", (rig) => inputs.waiting(rig, 200, messageChars, { mention: false })],
  ["10 text files of 25 MB", (rig) => inputs.files(rig, fileBytes, 10)],
  ["10 pictures of 4 MB", (rig) => inputs.pictures(rig, 4 * MB, 10), () => ({ vision: true })],
  ["A PDF that unpacks to 1 GB", (rig) => inputs.pdfs(rig, 1024 * MB, 1)],
  ["10 uploads of 25 MB", (rig) => inputs.uploads(rig, fileBytes, 10)],
  ["A tool result of 32 MB, searched 20 times", (rig) => inputs.searches(rig, RESULT, 20)],
  ["10 such results at once", (rig) => inputs.calls(rig, LIMITS.callsAtOnce, RESULT)],
  ["100 calls in a step", (rig) => inputs.calls(rig, LIMITS.callsPerStep, 1000)],
  ["Arguments with 50,000 values", (rig) => inputs.callArguments(rig, 49_000)],
  ["A model's stream of 64 MB", (rig) => inputs.answer(rig, answerOf("word ", STREAM), 50_000)],
  ["An answer of 250,000 characters", (rig) => inputs.answer(rig, answerOf(inputs.MARKDOWN), 1000)],
  ["… of nested marks", (rig) => inputs.answer(rig, answerOf("> > - [a](mailto:a@b.c) *`<\n"), 1000)],
  ["… of tables", (rig) => inputs.answer(rig, answerOf("|漢|*a*|\n|-|-|\n|😀|`b`|\n\n"), 1000)],
  ["A webhook's body of 5 MB", (rig) => inputs.delivery(rig, httpBodyBytes - 100), inputs.withWebhook],
  ["… of empty objects", (rig) => inputs.delivery(rig, 0, Array(1_700_000).fill({})), inputs.withWebhook],
  ["2,000 tools", (rig) => inputs.findTools(rig), () => withTools(LIMITS.toolsPerServer)],
  ["A report of 1 MB", (rig) => inputs.report(rig, MB)],
  ["A document of 25 MB, indexed", (rig) => inputs.handbook(rig, fileBytes)],
  ["An OpenAPI document of 64 MB", (rig) => inputs.openApi(rig, LIMITS.openApiBytes)],
  ["1 MB of settings", () => undefined, () => inputs.settingsOf(0.95 * LIMITS.settingsFileBytes)],
];

async function longestStall(bot) {
  bot.output = "";
  bot.signal("SIGUSR2");
  return Number((await until("the figure", () => /longest stall: ([\d.]+) ms/.exec(bot.output)))[1]);
}

async function measure(rig, prepare, agent) {
  rig.team.env.NODE_OPTIONS = NODE_OPTIONS;
  await rig.warm(agent?.(rig));
  const send = await prepare(rig);
  await longestStall(rig.bots[0]);
  rig.resetPeak();
  // A child process may be gone by the end.
  let peakMb = 0;
  const watch = () => {
    peakMb = Math.max(peakMb, rig.memory().peakMb);
  };
  const watching = setInterval(watch, 250);
  const { ms } = await rig.task(send).finally(() => clearInterval(watching));
  watch();
  return { ms, peakMb, stallMs: await longestStall(rig.bots[0]) };
}

export const MAXIMA_HEADER = ["Input", "Until the answer", "Longest stall", "Peak memory", "Within the caps"];
export const MAXIMA_CAPS = `The caps: ${CAPS.ms / MINUTE} minute, a stall of ${CAPS.stallMs} ms, a heap of ${CAPS.heapMb} MB and ${CAPS.peakMb} MB in all.`;

export async function maxima(platform, { entry, runs, only = "" }) {
  const rows = [];
  for (const [name, prepare, agent] of MAXIMA.filter(([name]) => new RegExp(only).test(name))) {
    const once = () => Rig.with(platform, [entry], ([rig]) => measure(rig, prepare, agent));
    const [figures] = await interleave([entry], runs, once);
    const met = Object.entries(figures).every(([key, value]) => value <= CAPS[key]);
    const { ms, stallMs, peakMb } = figures;
    rows.push([name, amount(ms / 1000, "s"), amount(stallMs, "ms"), amount(peakMb, "MB"), verdict(met)]);
    console.error(rows.at(-1).join("; "));
  }
  return rows;
}
