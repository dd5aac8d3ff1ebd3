import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { amount, interleave, ratio } from "./figures.ts";
import { delivery, files, MARKDOWN, message, settingsOf, stream, toolResult, waiting, withWebhook } from "./inputs.ts";
import { Rig, withTools } from "./rig.ts";

const SPLIT = fileURLToPath(new URL("./split.mjs", import.meta.url));

/** Times one task on a bot that has answered before. `addedMb` is how far the task raised its peak memory. */
const inTask = (prepare, agent?) => async (rig, size) => {
  await rig.warm(agent?.(rig));
  rig.resetPeak();
  const before = rig.memory();
  const { ms } = await rig.task(prepare(rig, size));
  const { peakMb } = rig.memory();
  return { ms, peakMb, addedMb: peakMb - before.peakMb };
};

/** Times a start and a first answer. `addedMb` is beside a start with the plain settings. */
const atStart = (agentOf) => async (rig, size) => {
  await rig.warm();
  const before = rig.memory();
  await rig.kill();
  const connected = await rig.start(agentOf(size));
  const { ms } = await rig.task();
  const { peakMb } = rig.memory();
  return { ms: connected + ms, peakMb, addedMb: peakMb - before.peakMb };
};

const INPUTS = [
  ["Message", 4000, "characters", inTask(message)],
  ["File", 2_000_000, "bytes", inTask(files)],
  ["Tool result", 2_000_000, "bytes", inTask(toolResult)],
  ["Model stream", 20_000, "characters", inTask(stream)],
  ["Tool list, from the start", 200, "tools", atStart(withTools)],
  ["HTTP body", 400_000, "bytes", inTask(delivery, withWebhook)],
  ["Settings file, from the start", 100_000, "bytes", atStart(settingsOf)],
  ["Messages waiting", 10, "messages", inTask(waiting)],
];

export const LIMITS_HEADER = ["Input", "Usual size", "Time", "At ten times", "Ratio", "Peak memory", "At ten times"];

/** Each input at a usual size and at ten times that, in a fresh process every time. */
export async function limits(platform, { entry, runs }) {
  async function row(name, usual, unit, measure) {
    const [small, large] = await interleave([usual, 10 * usual], runs, measure);
    const memory = ({ peakMb, addedMb }) => `${amount(peakMb, "MB")} (+${Math.max(0, Math.round(addedMb))})`;
    const times = [amount(small.ms, "ms"), amount(large.ms, "ms"), ratio(large.ms, small.ms)];
    return [name, amount(usual, unit), ...times, memory(small), memory(large)];
  }
  const rows = [];
  for (const [name, usual, unit, measure] of INPUTS) {
    rows.push(await row(name, usual, unit, (size) => Rig.with(platform, [entry], ([rig]) => measure(rig, size))));
  }
  const split = (size) => JSON.parse(execFileSync(process.execPath, [SPLIT, entry, `${size}`], { input: MARKDOWN }));
  return [...rows, await row("Markdown splitting", 1_000_000, "characters", split)];
}
