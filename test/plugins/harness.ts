import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { listSchedules } from "../../src/plugins/schedules/store.ts";
import { openCollection } from "../../src/store/collections.ts";
import { says, uses } from "../support/model.ts";
import { atRest, inStore } from "../support/team-test.ts";
import { until } from "../support/until.ts";

export const SECRET = "a-long-enough-webhook-secret";
/** Does not come while a test runs. */
export const RARELY = "0 9 29 2 *";

export const home = (team, n = 0) => `${team.chat.name}:${team.chat.channels[n]}`;
export const shownIn = (team, part, channel = team.chat.channels[0]) =>
  team.chat.shown({ channel }).filter(({ text }) => text.includes(part));

export function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** The model makes this call when someone says "please", and otherwise follows `rest`. */
export function willCall(team, name, args, rest = () => says("Fired.")) {
  team.model.script = (request) => {
    if (!request.body.messages[1].content.includes("please")) return rest(request);
    return request.results.length ? says("Over to you.") : uses([name, args]);
  };
}

/** Has the model make one call in a new thread. Resolves with the call's result. */
export async function call(team, name, args, { approve, via = "mention", rest, ...options } = {}) {
  willCall(team, name, args, rest);
  const thread = team[via]("please", options);
  if (approve) await thread.press("Approve", options.as);
  await thread.shows("Over to you.");
  return team.model.requests.findLast(({ results }) => results.length).results.at(-1);
}

/** All that a new thread gets before its request. */
export async function openingPrompt(team, options) {
  team.model.script = () => says("Hello.");
  await team.mention("hello", options).shows("Hello.");
  const [system, first] = team.model.requests.at(-1).body.messages;
  return `${system.content}\n${first.content.slice(0, first.content.lastIndexOf("<about>"))}`;
}

/** As much of a built-in plug-in's host as its rows need. */
export const hostOn = (db) => ({ collection: (name) => openCollection(db, "builtin", name) });

export const storedSchedules = (team) => inStore(team, (db) => listSchedules(hostOn(db)));

/** Lets each schedule's time come, and waits for all that follows. */
export async function makeDue(team) {
  const due = Date.now() - 1;
  await inStore(team, async (db) => {
    const waiting = db
      .updateTable("collections")
      .where("collection", "=", "builtin/schedules")
      .where("due_at", "is not", null);
    await waiting.set((of) => ({ due_at: due, version: of("version", "+", 1) })).execute();
    const stillDue = db.selectFrom("collections").select("key").where("due_at", "=", due);
    await until("the scheduler to pass", async () => !(await stillDue.executeTakeFirst()));
  });
  await atRest(team);
}

export const deliver = (team, body, headers = {}, name = "alerts") =>
  fetch(`${team.url}/hooks/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${SECRET}`, "content-type": "application/json", ...headers },
    body: body?.constructor === Object ? JSON.stringify(body) : body,
    duplex: "half",
  });

export const alert = (fingerprint, status = "firing") => ({
  version: "4",
  groupKey: `{}:{alertname="DiskFull", instance="${fingerprint}"}`,
  truncatedAlerts: 0,
  status,
  receiver: "threadling",
  groupLabels: { alertname: "DiskFull" },
  commonLabels: { alertname: "DiskFull", severity: "critical" },
  commonAnnotations: { summary: "The disk of db1 is 97% full" },
  externalURL: "http://alertmanager.example:9093",
  alerts: [
    {
      status,
      labels: { alertname: "DiskFull", instance: "db1" },
      annotations: { summary: "The disk of db1 is 97% full" },
      startsAt: "2027-01-05T09:00:00Z",
      endsAt: "0001-01-01T00:00:00Z",
      generatorURL: "http://prometheus.example:9090/graph",
      fingerprint,
    },
  ],
});
