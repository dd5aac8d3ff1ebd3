// The real bot and its console, against the tests' stand-ins for Slack and a model on loopback. All that the console shows
// comes from the bot's own work: the earlier days are played with this process's clock set back.
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { tool } from "../src/agent/define-tool.ts";
import { idleHost } from "../src/cli/idle-plugins.ts";
import { randomId } from "../src/lib/ids.ts";
import { DAY } from "../src/lib/limits.ts";
import { createLink, OPERATOR } from "../src/plugins/console/sign-in.ts";
import { locationOf, openStore } from "../src/store/open.ts";
import { json, listen } from "../test/support/loopback.ts";
import { fails, says, uses } from "../test/support/model.ts";
import { SIGNING_SECRET } from "../test/support/slack/index.ts";
import { Team } from "../test/support/team.ts";
import { deferred, until } from "../test/support/until.ts";
import { CHANNELS, EVERYDAY, FAILED, HANDBOOK, PEOPLE, type Story, SUBTASKS, TODAY } from "./demo-console-stories.ts";

/** How many tasks each day before today has, the earliest first. */
const TASKS_BY_DAY = [1, 2, 2, 3, 1, 0, 2, 4, 3, 5, 4, 1, 2, 5];
const STORIES = [...SUBTASKS, ...EVERYDAY, ...TODAY.flat()];

let skippedMs = 0;
const [realNow, realUptime] = [Date.now, performance.now.bind(performance)];
Date.now = () => realNow() - TASKS_BY_DAY.length * DAY + skippedMs;
performance.now = () => realUptime() + skippedMs;
globalThis.Date = new Proxy(Date, {
  construct: (real, args, type) => Reflect.construct(real, args.length ? args : [Date.now()], type),
});

const team = await Team.gather("slack");
process.on("exit", () => rmSync(team.dir, { recursive: true, force: true }));
const { chat } = team;
const channelId = (name) => chat.channels[CHANNELS.indexOf(name)];
const personId = (name) => `U0DEMO00${PEOPLE.indexOf(name)}`;
const at = (name) => `slack:${channelId(name)}`;
const manager = personId("Release manager");

for (const name of PEOPLE) {
  const profile = { display_name: name, real_name: name };
  chat.workspace.users.set(personId(name), {
    ...chat.workspace.users.get(team.people.member),
    id: personId(name),
    name,
    profile,
  });
}
for (const name of CHANNELS) {
  chat.describe(channelId(name), { name, members: PEOPLE.map(personId), private: name === "leadership" });
}
mkdirSync(join(team.dir, "handbook"));
for (const [name, text] of Object.entries(HANDBOOK)) writeFileSync(join(team.dir, "handbook", name), text);

team.model.script = ({ body, text }) => {
  const { steps = [], answer } = STORIES.find(({ request }) => body.messages[1].content.includes(request)) ?? {
    answer: "All is quiet. This is a demo, and the model is a script.",
  };
  const step = body.messages.filter(({ role }) => role === "assistant").length;
  const usage = { input: 18_000 + 3 * text.length + 4000 * step, output: 400 };
  if (steps[step]) return { ...uses(...steps[step]), usage };
  return answer ? says(answer, { usage }) : fails(400, "The request was refused by the provider.");
};

const calls = STORIES.flatMap(({ steps = [] }) => steps.flat());
const tools = Object.entries({
  deploy: "Deploy a service.",
  search_logs: "Search a service's logs.",
  run_query: "Run a read-only SQL query.",
  find_tickets: "Find support tickets.",
  build_status: "Read the state of a build.",
  follow_metric: "Follow a metric until it settles.",
}).map(([name, description]) =>
  tool({
    name,
    description,
    readOnly: name !== "deploy",
    parameters: { type: "object", properties: {}, additionalProperties: true },
    async run(args, { signal, progress }) {
      // It keeps one task running, until someone presses Stop.
      while (name === "follow_metric") progress(await sleep(5000, "Still falling", { signal }));
      return calls.find((call) => call[0] === name && isDeepStrictEqual(call[1], args))?.[2] ?? "Still running.";
    },
  }),
);

// Over HTTP, since a socket's heartbeat would take each jump of the clock for a lost connection.
Object.assign(team.env, { SLACK_APP_TOKEN: "", SLACK_SIGNING_SECRET: SIGNING_SECRET });
const started = deferred();
await team.start(
  {
    model: "main",
    models: {
      main: { id: "large-model", price: { input: 3, output: 15 } },
      small: { id: "small-model", price: { input: 0.8, output: 4 } },
    },
    servers: [{ builtin: "files" }, { builtin: "code" }],
    knowledge: [{ name: "handbook", path: "./handbook" }],
    access: { admins: [manager] },
    limits: { dailyCost: 5, dailyTokensPerUser: 400_000 },
    agents: { support: { model: "small", prompt: "You help the support team." } },
    channels: { [channelId("support")]: { agent: "support", limits: { dailyCost: 1 } } },
    tools: [
      { match: "local/deploy", when: { target: "prod*" }, policy: "ask", approvers: [manager], locked: true },
      { match: "local/deploy", policy: "allow" },
      { match: "local/find_tickets", policy: "allow", private: true },
    ],
  },
  { plugins: [{ name: "demo", tools, start: started.resolve }] },
);
chat.delivery.requestUrl = `${team.url}/slack/events`;
const host = await started.promise;

async function play({ channel, person, request, answer, approved, shows, button }: Story): Promise<void> {
  const thread = team.mention(request, { channel: channelId(channel), as: personId(person) });
  if (approved) await thread.press("Approve", manager);
  await (button ? thread.withButton(button) : thread.shows(shows ?? answer));
}

const allEnded = () => until("the tasks to end", async () => !(await host.admin.countTasks([])).running);

let played = 0;
for (const [day, length] of TASKS_BY_DAY.entries()) {
  const stories = Array.from({ length }, () => EVERYDAY[played++ % EVERYDAY.length]);
  await Promise.all([...stories, ...(day === 8 ? [FAILED] : [])].map(play));
  await allEnded();
  skippedMs += DAY;
}
for (const round of TODAY) await Promise.all(round.map(play));

// Two things to find: a tool server that refuses its key, and a channel whose budget is now below what it has spent.
const billing = await listen((_request, response) => json(response, 401, { error: "This key was revoked." }));
await team.reload({
  servers: [
    ...team.agent.servers,
    { name: "billing", url: `${billing.origin}/mcp`, headers: { authorization: "Bearer revoked" } },
  ],
  channels: { ...team.agent.channels, [channelId("analytics")]: { limits: { dailyTokens: 40_000 } } },
  schedules: [
    {
      name: "morning-digest",
      cron: "0 8 * * 1-5",
      channel: at("engineering"),
      prompt: "Summarise last night's alerts.",
    },
    { name: "weekly-numbers", cron: "0 9 * * 1", channel: at("analytics"), prompt: "Report last week's sign-ups." },
  ],
  watches: [{ name: "alerts", channel: at("incidents"), contains: ["firing"], prompt: "Find the cause." }],
  webhooks: [{ name: "pull-requests", secret: randomId(), channel: at("engineering"), prompt: "Review it." }],
});

const store = await openStore(locationOf(team.settings));
const consoleHost = idleHost(team.settings, store.db, "console");
const printLink = async (): Promise<void> => console.log(`\n${await createLink(consoleHost, OPERATOR)}\n`);
console.log(`A demo of the console, with a scripted team and model. Its folder, ${team.dir}, is removed at the end.`);
await printLink();
console.log("The link works once. Enter prints another, and Ctrl-C ends the demo.");
createInterface({ input: process.stdin }).on("line", printLink);
await Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
await team.stop();
process.exit();
