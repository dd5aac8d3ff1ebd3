// Large inputs. Each takes a rig and a size, scripts the model, and may return its own way to send the job.

import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { MINUTE } from "../../src/lib/limits.ts";
import { channelWorkspace } from "../../src/store/place.ts";
import { says, uses } from "../../test/support/model.ts";
import { pdfBomb } from "../../test/support/pdf.ts";
import { until } from "../../test/support/until.ts";
import { answering, answerTo, lookingUp } from "./rig.ts";

const SECRET = "a-secret-for-the-benchmark-only";
export const MARKDOWN = `## A heading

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

export const textOf = (length, line = "2025-01-01,web,200,a line of a log\n") => "".padEnd(length, line);
const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const attaching = (rig, files) => (job, channel) => rig.team.mention(job, { channel, files });

/** The model makes each step's calls, which a function may take from the results so far, and then answers. */
function calling(rig, ...steps) {
  rig.model.script = (request) => {
    if (!request.tools.length) return says("A summary.");
    const step = steps.shift();
    return step ? uses(...(step.call ? step(request.results) : step)) : says(answerTo(request));
  };
}

export function message(rig, size) {
  const text = textOf(size - 40);
  return (job, channel) => rig.team.mention(`${text} ${job}`, { channel });
}

export function files(rig, size, count = 1) {
  const data = Buffer.alloc(size, '2025-01-01\t"GET /café" → 200\n');
  return attaching(
    rig,
    times(count, (n) => ({ name: `log${n}.csv`, type: "text/csv", data })),
  );
}

/** Noise, which does not compress. */
export async function pictures(rig, size, count) {
  const side = Math.floor(Math.sqrt(size / 3));
  const raw = { width: side, height: side, channels: 3 };
  const data = await sharp(randomBytes(3 * side * side), { raw })
    .png()
    .toBuffer();
  return attaching(
    rig,
    times(count, (n) => ({ name: `photo${n}.png`, type: "image/png", data })),
  );
}

export function pdfs(rig, size, count) {
  const data = pdfBomb(size);
  return attaching(
    rig,
    times(count, (n) => ({ name: `bomb${n}.pdf`, type: "application/pdf", data })),
  );
}

export function toolResult(rig, bytes) {
  rig.model.script = lookingUp(1, { bytes });
}

export function searches(rig, bytes, count) {
  const search = ([result]) => times(count, (n) => ["read_more", { id: /id "(\w+)/.exec(result)[1], search: `x${n}` }]);
  calling(rig, [["ops__lookup_0", { key: "all", bytes }]], search);
}

export const calls = (rig, count, bytes) =>
  calling(
    rig,
    times(count, (n) => ["ops__lookup_0", { key: `key ${n}`, bytes }]),
  );

/** Sends the job from a channel whose workspace holds the file. */
const withFile = (rig, name, data) => (job, channel) => {
  const folder = channelWorkspace(rig.team.env.DATA_DIR, { platform: rig.chat.name, channel });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), data);
  return rig.team.mention(job, { channel });
};

export function uploads(rig, size, count) {
  calling(
    rig,
    times(count, () => ["share_file", { path: "dump.bin" }]),
  );
  return withFile(rig, "dump.bin", Buffer.alloc(size, 1));
}

export function report(rig, size) {
  calling(rig, [["share_file", { path: "report.md", as: "docx" }]]);
  return withFile(rig, "report.md", textOf(size, `${"A sentence of the report. ".repeat(20)}\n\n`));
}

/** Reloads the bot with further settings, and sends the job once it has logged `done`. */
const reloading = (rig, agent, done) => async (job, channel) => {
  const [bot] = rig.bots;
  await rig.team.configure(agent);
  bot.signal("SIGHUP");
  await until(done, () => bot.output.includes(done), 3 * MINUTE);
  rig.team.mention(job, { channel });
};

export function handbook(rig, size) {
  const words = (n) => times(100, (word) => ((n * 100 + word) % 50_021).toString(36)).join(" ");
  const text = times(size / 400, (n) => `## Section ${n}\n\n${words(n)}\n\n`).join("");
  mkdirSync(join(rig.team.dir, "handbook"));
  writeFileSync(join(rig.team.dir, "handbook/all.md"), text.slice(0, size));
  return reloading(rig, { knowledge: [{ name: "handbook", path: "./handbook" }] }, "The documents were indexed");
}

export function openApi(rig, size) {
  const operation = { get: { description: textOf(size / 2100, "Gets a thing. "), responses: {} } };
  const paths = Object.fromEntries(times(2000, (n) => [`/things${n}`, operation]));
  writeFileSync(join(rig.team.dir, "api.json"), JSON.stringify({ openapi: "3.1.0", info: { title: "API" }, paths }));
  const servers = [{ name: "api", openapi: "./api.json", url: rig.model.url }];
  return reloading(rig, { servers }, "The settings were reloaded");
}

/** The job's name comes first, since the end of a long answer is posted much later, or only as a file. */
export function answer(rig, text, chunk) {
  rig.model.script = (request) => says(`${answerTo(request)}\n\n${text}`, { chunk });
}

export function stream(rig, size) {
  const text = MARKDOWN.repeat(size / MARKDOWN.length);
  rig.model.script = (request) => says(text + answerTo(request), { chunk: 4 });
}

export const callArguments = (rig, values) =>
  calling(rig, [["ops__lookup_0", { key: "a", list: times(values, (n) => n) }]]);

export const findTools = (rig) => calling(rig, [["find_tools", { query: "record in register 7" }]]);

export const withWebhook = ({ chat }) => ({
  webhooks: [{ name: "alerts", secret: SECRET, channel: `${chat.name}:${chat.channels[0]}`, prompt: "Triage this." }],
});

export function delivery(rig, size, log = textOf(size, "a line of a log, ")) {
  const request = { method: "POST", headers: { authorization: `Bearer ${SECRET}` } };
  return (job) => fetch(`${rig.bots[0].url}/hooks/alerts`, { ...request, body: JSON.stringify({ job, log }) });
}

/** The model holds its first reply until the messages are sent, and the job is the last of them. */
export function waiting(rig, count, size = 200, { mention = true } = {}) {
  const asked = rig.model.requests.length;
  const as = mention ? undefined : rig.team.people.colleague;
  return async (job, channel) => {
    let release;
    const held = new Promise((resolve) => {
      release = resolve;
    });
    rig.model.script = (request) => {
      if (!request.tools.length) return says("A summary.");
      return request.text.includes(job) ? answering()(request) : held;
    };
    const thread = rig.team.mention("Wait for more.", { channel });
    await until("the first request", () => rig.model.requests.length > asked);
    for (let n = 1; n < count; n++) thread.reply(textOf(size), { mention, as });
    thread.mention(job);
    await until("all to be acknowledged", () => !rig.chat.delivery?.unacknowledged.size);
    release(says("Waiting."));
  };
}

export function settingsOf(bytes) {
  const channel = { prompt: textOf(200, "Be brief. "), tools: [{ match: "ops/lookup_1", policy: "ask" }] };
  const count = bytes / (JSON.stringify(channel).length + 15);
  const idOf = (n) => `C9${String(n).padStart(9, "0")}`;
  return { channels: Object.fromEntries(times(count, (n) => [idOf(n), channel])) };
}
