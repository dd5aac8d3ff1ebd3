import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { says } from "../../test/support/model.ts";
import { until } from "../../test/support/until.ts";
import { amount, interleave, ratio } from "./figures.ts";
import { answering, answerTo, lookingUp, Rig, withTools } from "./rig.ts";

const SPLIT = fileURLToPath(new URL("./split.mjs", import.meta.url));
const SECRET = "a-secret-for-the-benchmark-only";
const MARKDOWN = `## A heading

A paragraph with **bold** words, \`code\` and a list, long enough to fill a line or two of the thread.

- One item
- Another

| Service | State |
|---|---|
| web | up |

\`\`\`js
const answer = await ask("why");
\`\`\`

`;

const textOf = (length, line = "2025-01-01,web,200,a line of a log\n") => "".padEnd(length, line);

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

function message(rig, size) {
  const text = textOf(size - 20);
  return (job, channel) => rig.team.mention(`${text} ${job}`, { channel });
}

function file(rig, size) {
  const files = [{ name: "log.csv", type: "text/csv", data: Buffer.from(textOf(size)) }];
  return (job, channel) => rig.team.mention(job, { channel, files });
}

function toolResult(rig, bytes) {
  rig.model.script = lookingUp(1, { bytes });
}

function stream(rig, size) {
  const text = MARKDOWN.repeat(size / MARKDOWN.length);
  rig.model.script = (request) => says(text + answerTo(request), { chunk: 4 });
}

const withWebhook = ({ chat }) => ({
  webhooks: [{ name: "alerts", secret: SECRET, channel: `${chat.name}:${chat.channels[0]}`, prompt: "Triage this." }],
});

function delivery(rig, size) {
  const log = textOf(size, "a line of a log, ");
  const request = { method: "POST", headers: { authorization: `Bearer ${SECRET}` } };
  return (job) => fetch(`${rig.bots[0].url}/hooks/alerts`, { ...request, body: JSON.stringify({ job, log }) });
}

/** The model holds its first reply until the messages are sent, and the job is the last of them. */
function waiting(rig, count) {
  const asked = rig.model.requests.length;
  return async (job, channel) => {
    let release;
    const held = new Promise((resolve) => {
      release = resolve;
    });
    rig.model.script = (request) => (request.text.includes(job) ? answering()(request) : held);
    const thread = rig.team.mention("Wait for more.", { channel });
    await until("the first request", () => rig.model.requests.length > asked);
    for (let n = 1; n <= count; n++) thread.mention(n < count ? textOf(200) : job);
    await until("all to be acknowledged", () => !rig.chat.delivery?.unacknowledged.size);
    release(says("Waiting."));
  };
}

function settingsOf(bytes) {
  const channel = { prompt: textOf(200, "Be brief. "), tools: [{ match: "ops/lookup_1", policy: "ask" }] };
  const count = bytes / (JSON.stringify(channel).length + 15);
  const idOf = (n) => `C9${String(n).padStart(9, "0")}`;
  return { channels: Object.fromEntries(Array.from({ length: count }, (_, n) => [idOf(n), channel])) };
}

const INPUTS = [
  ["Message", 4000, "characters", inTask(message)],
  ["File", 2_000_000, "bytes", inTask(file)],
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
