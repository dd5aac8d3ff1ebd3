import type { Command, Message, Person, Place } from "../../core/chat.ts";
import { literal } from "../../core/text.ts";
import { addInput, unreadKinds } from "../../store/inbox.ts";
import type { WaitReason } from "../../store/records.ts";
import { threadAt } from "../../store/threads.ts";
import { spentToday } from "../../store/usage.ts";
import { waitsOf } from "../../store/waits.ts";
import type { Bot } from "../bot.ts";
import { budgetsAt, resetsIn, senderOf } from "../rules/budget.ts";
import { rulesAt } from "../rules/channel.ts";
import { submit } from "./submit.ts";
import { describeTools } from "./tool-list.ts";

const LONGEST_WORD = 40;
export const IDLE = "Nothing is running here.";

export const WAITS_FOR: Record<WaitReason["kind"], string> = {
  question: "an answer to my question",
  approval: "an approval",
  "sign-in": "a sign-in",
  form: "a form",
  limit: "Continue, at the step limit",
  retry: "Retry, after an error",
};

/** A message that is one word and nothing else, as commands are spelled. */
export function wordOf({ text, files, quoted }: Message): string {
  const word = text.length > LONGEST_WORD ? "" : text.toLowerCase().replace(/^[\s/!`*_]+|[\s.!?`*_]+$/g, "");
  return word === "stop" || !(files.length || quoted) ? word : "";
}

export const isHalt = (word: string): word is "stop" | "reset" => word === "stop" || word === "reset";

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
    if (kind === "stop" && !thread.state.task) return IDLE;
    await submit(bot, thread, (trx) => addInput(trx, thread.id, { kind, by }));
    return kind === "stop" ? "Stopping." : "Starting afresh.";
  };

const status: Answering = async (bot, place) => {
  const thread = place.thread ? await threadAt(bot.db, place) : undefined;
  const { model, maxSteps } = rulesAt(bot.settings, place);
  const task = thread?.state.task;
  const lines = [`Model: ${literal(model)}.`];
  if (!thread || !task) return [IDLE, ...lines].join(" ");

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
