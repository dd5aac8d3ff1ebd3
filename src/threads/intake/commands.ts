import type { Command, Person, Place } from "../../bot/chat.ts";
import { addInput, unreadKinds } from "../../store/inbox.ts";
import { type StoredThread, threadAt } from "../../store/threads.ts";
import { spentToday } from "../../store/usage.ts";
import { waitsOf } from "../../store/waits.ts";
import { literal } from "../../util/text.ts";
import type { Bot } from "../bot.ts";
import { budgetsAt, resetsIn, senderOf } from "../rules/budget.ts";
import { rulesAt } from "../rules/channel.ts";
import { WAITS_FOR } from "../words.ts";
import { submit } from "./submit.ts";
import { describeTools } from "./tool-list.ts";

export const IDLE = "Nothing is running here.";

/** It has a task, or a request that waits for a free slot. */
export const isBusy = async (bot: Bot, thread: StoredThread): Promise<boolean> =>
  thread.state.task !== undefined || (await unreadKinds(bot.db, thread.id)).includes("message");

export function commandsOf(bot: Bot): Command[] {
  const own = (word: string, summary: string, answer: Answering): Command => ({
    word,
    summary,
    run: async (place, person) => [{ text: await answer(bot, place, person) }],
  });
  return [
    own("help", "What I can do", async () => help(bot)),
    own("stop", "Cancel what I am doing in this thread", halt("stop")),
    own("reset", "Start this conversation afresh", halt("reset")),
    own("status", "What I am doing or waiting for here", status),
    own("tools", "The tools here, and which need approval", describeTools),
    own("usage", "Today's tokens and budgets", usage),
    ...bot.commands,
  ];
}

type Answering = (bot: Bot, place: Place, person: Person) => Promise<string>;

export const help = (bot: Bot): string =>
  [
    "Mention me with a task, or send me a DM. I work on it in the thread with my tools, ask when I need something, " +
      "and wait for approval before risky steps. Reply in the thread to follow up or steer, and attach files as you like.",
    "",
    "These words, on their own, cost no model request:",
    ...commandsOf(bot).map(({ word, summary }) => `- \`${word}\`: ${summary}`),
  ].join("\n");

/** For a slash command or a button. As a message, the word is stored with that message's id. */
export const halt =
  (kind: "stop" | "reset"): Answering =>
  async (bot, place, by) => {
    if (!place.thread) return `Say \`${kind}\` in the thread that you mean.`;
    const thread = await threadAt(bot.db, place);
    if (!thread) return "I have no conversation here.";
    if (kind === "stop" && !(await isBusy(bot, thread))) return IDLE;
    await submit(bot, thread, (trx) => addInput(trx, thread.id, { kind, by }));
    return kind === "stop" ? "Stopping." : "Starting afresh.";
  };

const status: Answering = async (bot, place) => {
  const thread = place.thread ? await threadAt(bot.db, place) : undefined;
  const { model, maxSteps } = rulesAt(bot.settings, place);
  const task = thread?.state.task;
  const lines = [`Model: ${literal(model)}.`];
  if (!thread || !task) return [thread && (await isBusy(bot, thread)) ? "About to start." : IDLE, ...lines].join(" ");

  const [wait] = await waitsOf(bot.db, thread.id);
  const queued = (await unreadKinds(bot.db, thread.id)).filter((kind) => kind !== "context").length;
  const owner = literal(task.starter?.name ?? task.source ?? "");
  lines.unshift(
    wait ? `A task for ${owner} is waiting for ${WAITS_FOR[wait.kind]}.` : `Working on a task for ${owner}.`,
    `Steps: ${task.steps} of ${maxSteps}.`,
    ...(queued ? [`Messages still to read: ${queued}.`] : []),
  );
  return lines.join(" ");
};

export const usage: Answering = async (bot, place, person) => {
  const spent = await spentToday(bot.db, senderOf(place, person.id));
  const lines = budgetsAt(bot.settings, place)
    .filter(({ of, tokens }) => (of !== "personInChannel" || tokens != null) && (of !== "channel" || place.channel))
    .map(({ of, name, tokens }) => {
      const limit = tokens == null ? "" : ` of ${tokens.toLocaleString("en")}`;
      return `- ${name}: ${spent[of].toLocaleString("en")}${limit}`;
    });
  return [`Tokens used today (the count resets ${resetsIn(Date.now())}):`, ...lines].join("\n");
};
