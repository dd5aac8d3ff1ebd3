import { problemOf } from "../../support/strict-provider.ts";

const count = (text, part) => text.split(part).length - 1;
const times = (n) => ["never", "once", "twice"][n] ?? `${n} times`;

/** Each promise that a played conversation broke, in words. */
export function brokenPromises(outcome) {
  return [answers, calls, requests, leftovers].flatMap((check) => [...check(outcome)]);
}

function* answers({ turns, chat }) {
  const wanted = turns.flatMap((turn) => [
    ...turn.steps.flat().flatMap(({ name, key }) => (name === "ask_question" ? [`Shall I, for ${key}`] : [])),
    ...(turn.endless ? ["Stopped by"] : turn.answer),
  ]);
  for (const part of wanted) {
    if (count(chat.text, part) !== 1) yield `${part} was posted ${times(count(chat.text, part))}`;
  }
  const positions = wanted.map((part) => chat.text.indexOf(part)).filter((position) => position >= 0);
  if (positions.some((position, n) => position < positions[n - 1])) yield "the answers are out of order";
  if (/no open request|Nothing is running/.test(chat.text)) yield "something was answered that nobody asked";
  if (chat.messages.some(({ thread }) => thread !== chat.place.thread)) yield "a second thread was opened";
}

function* calls({ turns, chat, model, journal }) {
  const prompt = model.requests.at(-1) ?? [];
  for (const turn of turns) {
    for (const { name, key } of turn.steps.flat().filter(({ name }) => name !== "ask_question")) {
      const runs = journal.filter((entry) => entry === key).length;
      const call = prompt.flatMap((message) => message.calls ?? []).find(({ args }) => args.key === key);
      const told = prompt.find(({ callId }) => call && callId === call.id)?.text ?? "nothing";
      const lines = chat.text.split("\n").filter((line) => line.startsWith("- ") && line.includes(key));
      const isWrite = name.includes("write");
      const unknown = told.includes("unknown");

      if (isWrite && runs > 1) yield `the write ${key} ran ${times(runs)}`;
      const truthful = turn.presses === "Deny" ? !runs && told.includes("not run") : runs > 0 && told === "done";
      if (!truthful && !(isWrite && unknown)) yield `${key} ran ${times(runs)}, and the model was told: ${told}`;
      if (lines.length !== 1) yield `the line for ${key} was posted ${times(lines.length)}`;
      if (unknown !== lines.some((line) => line.includes("unknown"))) yield `the thread was misinformed of ${key}`;

      const asked = count(chat.text, `**Key**: \`${key}\``);
      if (name === "guarded_write" && asked !== 1) yield `the approval of ${key} was posted ${times(asked)}`;
      const uploads = chat.messages.filter(({ file }) => file?.name.startsWith(key)).length;
      if (name === "chart" && uploads !== 1) yield `the file of ${key} was posted ${times(uploads)}`;
    }
  }
}

function* requests({ turns, model }) {
  for (const messages of model.requests) {
    const problem = problemOf(messages);
    if (problem) yield `an invalid model request: ${problem}`;
    const typed = messages.flatMap(({ role, text }) => (role === "user" && text.match(/request-\d+/g)) || []);
    if (typed.some((id, n) => id !== turns[n]?.id)) yield `the model read the messages as ${typed}`;
  }
}

function* leftovers({ chat, log, rested }) {
  if (!rested) yield "the conversation never came to rest";
  for (const { label } of chat.buttons) yield `a ${label} button is left`;
  if (chat.text.includes("⋯")) yield "a draft is left";
  if (chat.status !== "idle") yield `the status indicator is left at ${chat.status}`;
  for (const { level, message, problem } of log.lines) if (level === "error") yield `${message}: ${problem}`;
}
