// The kinds of task whose calls pause: waits, sub-tasks, questions to several people, and MCP tasks.
import { DAY, SECOND } from "../../src/lib/limits.ts";
import { completed, FORMS, serveTasks } from "../../test/mcp/task-server.ts";
import { says, uses } from "../../test/support/model.ts";

/** Longer than any jump of the clock, so that only its result ends such a pause. */
const LONG_SECONDS = (5 * DAY) / SECOND;
const BUILD_MS = 3 * SECOND;
const POLL_SECONDS = 6;
export const TASK_SERVERS = ["old", "new"];

const subTask = (task, n) => `${task.id} job-${n}-x`;
const finding = (task, n) => `found-${n}-of-${task.id}`;
const delegate = (count) => (task) => Array.from({ length: count }, (_, n) => ["delegate", { task: subTask(task, n) }]);
const findings = (count) => (task) => Array.from({ length: count }, (_, n) => finding(task, n));
const sleep = () => [["wait", { seconds: 2 }]];
const change = (task) => [["ops__change", { target: task.id, ms: 300 }]];
/** Not the colleague, whom the soak erases. */
const asked = ({ chat: { people } }) => [people.member, people.admin];
const ask = (task, more) => [["ask_people", { question: task.question, seconds: LONG_SECONDS, ...more }]];
const update = (task, n) => `update-${n}-of-${task.id}`;
const cardOf = (task) => task.messages.find(({ text }) => text.includes(task.question));

function awaitBuild(task) {
  const check = { tool: "old__status", args: { id: task.id }, until: ["passed"] };
  return [["wait", { seconds: LONG_SECONDS, check }]];
}

function answerStandup(task) {
  if (task.typed || !cardOf(task)) return false;
  task.typed = asked(task).map((as, n) => task.thread.reply(update(task, n), { as }));
  return true;
}

function vote(task, voters) {
  const card = cardOf(task);
  task.counted ||= /Answered: 1/.test(card?.text);
  if (!card?.buttons.length) return false;
  for (const [n, as] of voters.entries()) task.chat.press(card, ["Lisbon", "Oslo"][n], as);
  return true;
}

const serverTask = (server) => ({
  steps: [(task) => [[`${server}__build`, { id: task.id }]]],
  // A kill may come before the task's id is stored, but not once the thread has shown the wait.
  expects: (task) => (task.told.includes("unknown") && !task.waited ? [] : [`built ${task.id}`]),
  acts(task) {
    task.waited ||= task.messages.some(({ text }) => text.includes("Waiting for Build"));
  },
});

/**
 * `expects` lists the texts that the model must get in its results, once each. `subSteps` are each sub-task's calls.
 * `acts` does what the people in the thread do, and says whether they did anything.
 */
export const PAUSING = {
  "wait, then a write": { steps: [sleep, change], writes: true, expects: () => ["The wait is over"] },
  "wait with a check": { steps: [awaitBuild], expects: (task) => [`passed ${task.id}`] },
  "sub-tasks": { steps: [delegate(3)], subSteps: [() => [["ops__lookup", { key: "a" }]]], expects: findings(3) },
  "sub-tasks that wait": { steps: [delegate(2)], subSteps: [sleep], expects: findings(2) },
  "sub-task with an approval": {
    steps: [delegate(1)],
    subSteps: [change],
    guarded: true,
    presses: "Approve",
    expects: (task) => [finding(task, 0), ...(task.subTold?.includes("unknown") ? [] : [`changed ${task.id}`])],
  },
  standup: {
    steps: [(task) => ask(task, { people: asked(task) })],
    acts: answerStandup,
    expects: (task) => [update(task, 0), update(task, 1)],
  },
  "poll of two": {
    steps: [(task) => ask(task, { people: asked(task), options: ["Lisbon", "Oslo"] })],
    acts: (task) => vote(task, asked(task)),
    expects: () => ['"Lisbon" 1, "Oslo" 1'],
  },
  "poll until its time": {
    steps: [(task) => ask(task, { options: ["Lisbon", "Oslo"], seconds: POLL_SECONDS })],
    acts: (task) => vote(task, asked(task).slice(0, 1)),
    expects: (task) => ["The time is up", ...(task.counted ? ['"Lisbon" 1'] : [])],
  },
  "MCP task of 2025": serverTask("old"),
  "MCP task of the extension": serverTask("new"),
};

/** The model's reply, if the request is a sub-task's. */
export function replyToSubTask(task, { body, results }) {
  const opening = JSON.stringify(body.messages.filter(({ role }) => role === "user"));
  const n = /job-(\d+)-x/.exec(opening)?.[1];
  if (n === undefined) return undefined;
  const step = task.plan.subSteps[results.length];
  task.subTold = results.at(-1);
  const reply = step ? uses(...step(task)) : says(`${finding(task, n)} ${task.subTold}`);
  return { ...reply, delayMs: task.delayMs };
}

/** A server for each form of MCP task. A build ends a few seconds after it was begun, or first asked about. */
export async function serveBuilds() {
  const finishLater = (task) => setTimeout(() => Object.assign(task, completed(`built ${task.args.id}`)), BUILD_MS);
  const servers = await Promise.all(FORMS.map((form) => serveTasks(form, finishLater)));
  const firstAsked = {};
  servers[0].statusOf = ({ id }) => {
    firstAsked[id] ??= Date.now();
    return Date.now() - firstAsked[id] < BUILD_MS ? "running" : `passed ${id}`;
  };
  return {
    entries: servers.map(({ url }, n) => ({ name: TASK_SERVERS[n], url })),
    startsOf: (id) => servers.flatMap(({ tasks }) => [...tasks.values()]).filter(({ args }) => args.id === id).length,
  };
}
