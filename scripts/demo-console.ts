// The real bot and its console on loopback, with a few weeks of made-up activity. The chat and the model are scripts.
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { tool } from "../src/agent/define-tool.ts";
import type { Model } from "../src/agent/model.ts";
import type { Person } from "../src/agent/scope.ts";
import { startApp } from "../src/app.ts";
import { idleHost } from "../src/cli/idle-plugins.ts";
import { randomId } from "../src/lib/ids.ts";
import { silentLog } from "../src/lib/log.ts";
import { loadSettings } from "../src/loader/settings.ts";
import { createLink, OPERATOR } from "../src/plugins/console/sign-in.ts";
import type { Inbox, Platform } from "../src/port/platform.ts";
import { locationOf, openStore } from "../src/store/open.ts";
import { freePort } from "../test/support/loopback.ts";
import { addActivity, MODELS } from "./demo-console-activity.ts";

const CHANNELS = ["engineering", "support", "incidents", "analytics", "design", "C0417"];
const PEOPLE = ["On-call engineer", "Support lead", "Release manager", "Data analyst", "Product manager"].map(
  (name, n): Person => ({ id: `U${n}`, name, standing: "member", groups: [] }),
);

const AGENT = {
  model: "main",
  // Never asked, since the script below stands in for every model.
  endpointUrl: "http://127.0.0.1:9/v1",
  models: MODELS,
  servers: [{ builtin: "files" }, { builtin: "code" }],
  access: { admins: ["U2"] },
  limits: { dailyCost: 5, dailyTokensPerUser: 400_000 },
  agents: { support: { model: "small", prompt: "You help the support team." } },
  channels: { support: { agent: "support", limits: { dailyCost: 1 } } },
  tools: [
    { match: "local/deploy", when: { target: "prod*" }, policy: "ask", approvers: ["U2"], locked: true },
    { match: "local/deploy", policy: "ask" },
  ],
  schedules: [
    {
      name: "morning-digest",
      cron: "0 8 * * 1-5",
      channel: "demo:engineering",
      prompt: "Summarise last night's alerts.",
    },
    { name: "weekly-numbers", cron: "0 9 * * 1", channel: "demo:analytics", prompt: "Report last week's sign-ups." },
  ],
  watches: [{ name: "alerts", channel: "demo:incidents", contains: ["firing"], prompt: "Find the cause." }],
  webhooks: [{ name: "pull-requests", secret: randomId(), channel: "demo:engineering", prompt: "Review it." }],
};

/** What is asked as the demo starts, and the call that the model then makes. */
const LIVE = [
  ["engineering", "Deploy checkout 7.2 to production", "deploy", { service: "checkout", target: "production" }],
  [
    "analytics",
    "Chart our retention",
    "ask_question",
    { question: "By week or by month?", options: ["Week", "Month"] },
  ],
  ["incidents", "Watch the error rate while the fix rolls out", "follow_metric", { name: "errors" }],
] as const;

const tools = [
  ["deploy", "Deploy a service."],
  ["search_logs", "Search a service's logs."],
  ["run_query", "Run a read-only SQL query."],
  ["find_tickets", "Find support tickets."],
  ["follow_metric", "Follow a metric until it settles."],
].map(([name, description]) =>
  tool({
    name,
    description,
    readOnly: name !== "deploy",
    parameters: { type: "object", properties: {} },
    async run(_args, { signal, progress }) {
      // It keeps one task running, until someone presses Stop.
      while (name === "follow_metric") progress(await sleep(5000, "Still falling", { signal }));
      return "Done.";
    },
  }),
);

const model: Model = {
  async *stream({ messages }) {
    const [, , name, args] = LIVE.find(([, text]) => messages.at(-1)?.text.includes(text)) ?? [];
    const text = name ? "" : "All is quiet. This is a demo, and the model is a script.";
    yield { type: "text", text };
    return {
      text,
      calls: name ? [{ id: randomId(), name, args }] : [],
      usage: { input: 4200, output: 90, cost: 0.014 },
    };
  },
};

let inbox: Inbox;
const chat: Platform = {
  name: "demo",
  messageChars: 4000,
  async start(given) {
    inbox = given;
  },
  async stop() {},
  post: async () => randomId(),
  async edit() {},
  describe: async ({ channel }) => ({ name: channel, private: channel === CHANNELS.at(-1) }),
};

const folder = mkdtempSync(join(tmpdir(), "threadling-demo-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
writeFileSync(join(folder, "agent.json"), JSON.stringify(AGENT, null, 2));
const source = { cwd: folder, env: { PORT: String(await freePort()) } };
const settings = loadSettings(source);
const { db } = await openStore(locationOf(settings));
await addActivity(db, {
  tasks: 900,
  days: 30,
  people: PEOPLE,
  places: CHANNELS.map((channel) => ({ platform: chat.name, channel })),
});
const app = await startApp(settings, {
  log: silentLog,
  model,
  platforms: [chat],
  plugins: [{ name: "demo", tools }],
  reread: () => loadSettings(source),
});

for (const [n, [channel, text]] of LIVE.entries()) {
  const id = randomId();
  const message = { id, at: Date.now(), author: PEOPLE[n ? 4 - n : 0], text, files: [] };
  const place = { platform: chat.name, channel, thread: id };
  await inbox.receive({ ids: [id], place, mention: true, opensThread: true, read: async () => message });
}

const host = idleHost(settings, db, "console");
const printLink = async (): Promise<void> => console.log(`\n${await createLink(host, OPERATOR)}\n`);
console.log(`A demo of the console, with made-up activity. Its folder, ${folder}, is removed at the end.`);
await printLink();
console.log("The link works once. Enter prints another, and Ctrl-C ends the demo.");
createInterface({ input: process.stdin }).on("line", printLink);
await Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
await app.stop(0);
process.exit();
