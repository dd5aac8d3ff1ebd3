import { SECOND } from "../../src/lib/limits.ts";
import { rowsOf, TABLES } from "../../src/store/pages.ts";
import { wasRefused } from "./disk.ts";
import { channelsOf, SCHEDULE } from "./tasks.ts";

const count = (text, part) => text.split(part).length - 1;
const textOf = (messages) => messages.map(({ text }) => text).join("\n");

const PERIOD_MS = SCHEDULE.everySeconds * SECOND;

/** When each platform's schedule has started a task, by the bot's clock. */
export const firingsOf = (db, chats) =>
  Promise.all(
    chats.map(async ({ name }) => {
      const rows = await db.selectFrom("seen").select("at").where("channel", "=", `schedule:${name}`).execute();
      return rows.map(({ at }) => at);
    }),
  );

export async function stillStored(db, tasks) {
  const texts = [];
  for (const table of TABLES.filter((table) => table !== "blobs")) {
    for await (const row of rowsOf(db, table)) texts.push(JSON.stringify(row));
  }
  const isStored = (part) => texts.some((text) => text.includes(part));
  return tasks
    .filter((task) => (task.erased && isStored(task.id)) || (task.removed && isStored(task.secret)))
    .map(({ id }) => id);
}

/** Every way in which the run can have gone wrong, each with the cases in which it did. */
export function audit({ tasks, chats, team, builds, fleet, fired, startedAt }) {
  const calls = team.calls("change");
  const facts = tasks.map((task) => {
    const { messages } = task;
    const everywhere = textOf(task.chat.shown({ channel: task.channel }));
    const runs = calls.filter(({ args }) => args.target === task.id).length + builds.startsOf(task.id);
    const posts = count(textOf(task.chat.shown({ channel: channelsOf(task.chat).news })), task.news);
    return { task, plan: task.plan, messages, text: textOf(messages), everywhere, runs, posts };
  });
  const where = (isWrong) => facts.filter(isWrong).map(describe);
  const firings = chats.map((chat, n) => ({
    name: chat.name,
    due: fired[n].length,
    // Each setting of the clock may bring one firing early.
    most: Math.ceil((Date.now() - startedAt) / PERIOD_MS) + fleet.clockChanges,
    isRunning: fired[n].some((at) => Math.abs(Date.now() - at) < 3 * PERIOD_MS),
    posts: count(textOf(chat.shown({ channel: channelsOf(chat).schedule })), SCHEDULE.answer),
  }));
  const schedules = (isWrong) => firings.filter(isWrong).map((firing) => JSON.stringify(firing));
  const shown = chats.flatMap((chat) =>
    Object.values(channelsOf(chat))
      .flat()
      .flatMap((channel) => chat.shown({ channel }).map((message) => ({ chat, ...message }))),
  );
  const places = (isWrong) => [...new Set(shown.filter(isWrong).map((m) => `${m.chat.name}:${m.channel}:${m.thread}`))];

  return {
    "tasks lost": where(isLost),
    "answers doubled": where(isDoubled),
    "results of paused calls lost": where(({ task }) => timesTold(task).includes(0)),
    "results of paused calls doubled": where(({ task }) => timesTold(task).some((times) => times > 1)),
    "sub-tasks' answers shown": where(({ plan, text }) => plan.subSteps && text.includes("found-")),
    "writes repeated": where(({ runs }) => runs > 1),
    "writes unapproved or misreported": where(isMisreported),
    "writes of a deleted request": where(({ plan, runs }) => plan.deletes && runs),
    "deleted or erased text sent to the model": where(({ task }) => task.leaked),
    "answers lost with someone else's text": where(({ task }) => task.forgot),
    "scripts that wrote past the quota": where(
      ({ task, plan }) => plan.fills && task.done && !wasRefused(task.told) && !task.told.includes("unknown"),
    ),
    "posts lost or doubled": where(({ task, plan, posts }) =>
      plan.posts ? posts > 1 || (!posts && !task.told?.includes("unknown")) : false,
    ),
    "answers out of order": where(({ task, text }) => !isRising(task.parts.map((part) => text.indexOf(part)))),
    "schedules that fired a due time twice": schedules(({ due, most, posts }) => posts > due || due > most),
    "schedules that lost a firing, or stopped": schedules(({ due, posts, isRunning }) => posts < due || !isRunning),
    "drafts and buttons left": places(({ buttons, text }) => buttons.length || /⋯|breaks off/.test(text)),
    "working signs left": places(({ chat, channel, thread }) => chat.working({ channel, thread })),
    "invalid model requests": team.model.refused,
    "invalid platform calls": chats.flatMap((chat) => [...chat.refused, ...chat.pings]),
    "bad exits": fleet.badExits,
  };
}

/** How often the model's last request held each text that it should. */
const timesTold = (task) =>
  task.done && task.plan.expects ? task.plan.expects(task).map((part) => count(task.results.join("\n"), part)) : [];

const filesIn = (messages) => messages.flatMap(({ files }) => files).length;
const isRising = (positions) => positions.filter((at) => at >= 0).every((at, n, all) => !n || at > all[n - 1]);

const isLost = ({ task, plan, messages, text }) =>
  !task.done ||
  (!task.erased && task.parts.some((part) => !text.includes(part))) ||
  (plan.uploads && !filesIn(messages));

const isDoubled = ({ task, messages, text, everywhere }) =>
  task.parts.some((part) => count(everywhere, part) > 1) ||
  count(everywhere, task.question) > 1 ||
  count(text, "May I go ahead") > 1 ||
  filesIn(messages) > 1;

/** A write either ran and the model knows it, or both the model and the thread know that it may have. */
function isMisreported({ task, plan, text, runs }) {
  if (!plan.writes || !task.done) return false;
  if (plan.guarded && !task.clicks) return true;
  if (task.told.includes("unknown")) return !text.includes("outcome unknown");
  return !runs || task.told !== `changed ${task.id}`;
}

function describe({ task, messages, runs }) {
  const line = ({ text, buttons }) => `\n      ${JSON.stringify([text.replaceAll("word ", ""), ...buttons])}`;
  const place = `${task.chat.name}:${task.channel}:${(task.thread?.first ?? messages[0])?.thread}`;
  return `${task.id} (${task.kind}) in ${place}, ${runs} writes, model told "${task.told}"${messages.map(line).join("")}`;
}
