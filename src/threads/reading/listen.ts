import type { Entry, MessageEntry } from "../../agent/history.ts";
import type { Message, Person } from "../../bot/chat.ts";
import { removeInput, type Unread } from "../../store/inbox.ts";
import type { Input } from "../../store/records.ts";
import { explain } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { clip } from "../../util/text.ts";
import { refusalOf } from "../rules/access.ts";
import type { Run } from "../run/run.ts";
import { isHalt } from "../words.ts";
import { type Files, fetchFiles } from "./attachments.ts";
import { localTime } from "./local-time.ts";

/** Of a thread's past: how much of each message, and how many of the newest files. */
const EARLIER = { chars: 6000, files: 10 };
const UNATTENDED =
  "Nobody is waiting for this run. If there is nothing to report, call task_complete with no summary and no text.";

type Spoken = Pick<MessageEntry, "kind" | "author" | "sent">;

export const asksForWork = (input: Input): boolean =>
  input.kind === "trigger" || (input.kind === "message" && input.request);

const spokenBy = ({ id, name, timezone }: Pick<Person, "id" | "name" | "timezone">, at: number): Spoken => ({
  kind: "message",
  author: { id, name },
  sent: localTime(at, timezone),
});

/** Starts a task for the first request among the inputs, if there is one, and reads them. */
export async function beginTask(run: Run, inputs: Unread[]): Promise<void> {
  const first = inputs.find(asksForWork);
  const fresh = { id: randomId(), speakers: [], steps: 0 };
  if (first?.kind === "message") run.state.task = { ...fresh, starter: first.message.author };
  if (first?.kind === "trigger") {
    run.state.task = {
      ...fresh,
      starter: first.owner,
      source: first.source,
      unheard: true,
      speakers: first.owner ? [first.owner.id] : [],
    };
  }
  // Each trigger is a task of its own, and what came after one is read as that task goes on.
  const read = inputs.filter((input) => (first?.kind === "trigger" ? input.id <= first.id : input.kind === "message"));
  if (first && run.state.unreadBefore) await readEarlier(run, run.state.unreadBefore);
  await absorb(run, read);
  await run.save();
}

/** Reads what was said during the last step. */
export async function listen(run: Run, inputs: Unread[]): Promise<void> {
  if (inputs.some(({ kind }) => isHalt(kind))) return run.signals.canceller()();
  const messages = inputs.filter(({ kind }) => kind === "message");
  if (!messages.length) return;
  await absorb(run, messages);
  // What follows answers these messages, so it belongs below them.
  if (messages.some(asksForWork)) run.report();
  await run.save();
}

/** Stages the move of inputs from the inbox to the history. */
export async function absorb(run: Run, inputs: Unread[], { skipFiles = false } = {}): Promise<void> {
  for (const input of inputs) {
    if (input.kind === "message") {
      const { message, request, admitted } = input;
      const files = await fetchFiles(run, message.files, skipFiles ? 0 : undefined);
      add(run, entryOf(run, message, files, request, admitted));
      if (request && files.problems.length && !skipFiles) run.say({ text: files.problems.join("\n") });
    } else if (input.kind === "trigger") {
      const { source, owner, at, prompt, quoted } = input;
      const author = { id: owner?.id ?? source, name: source, timezone: owner?.timezone };
      const entry = { ...spokenBy(author, at), request: true, text: prompt, quoted: quoted && run.excerpt(quoted) };
      run.state.tainted ||= Boolean(quoted);
      run.append(entry, { kind: "notice", text: UNATTENDED });
    }
    run.stage((trx) => removeInput(trx, input.id));
  }
}

/** A press of an option's button says what typing the option would. */
export function hearClick(run: Run, person: Person, option: string): void {
  add(run, { ...spokenBy(person, Date.now()), request: true, text: option });
}

function add(run: Run, entry: MessageEntry): void {
  const { state } = run;
  run.append(entry);
  state.tainted ||= Boolean(entry.untrusted || entry.quoted || entry.files);
  if (!entry.request || !state.task) return;
  state.task.speakers = [...new Set([...state.task.speakers, entry.author.id])];
  state.task.unheard = undefined;
}

function entryOf(
  run: Run,
  message: Message,
  { files, images }: Files,
  request: boolean,
  admitted: boolean,
): MessageEntry {
  return {
    ...spokenBy(message.author, message.at),
    request,
    text: message.text,
    ...(!admitted && { untrusted: true }),
    ...(message.quoted && { quoted: run.excerpt(message.quoted) }),
    ...(files.length && { files }),
    ...(images.length && { images }),
  };
}

/** Reads the thread that the bot was called into. */
async function readEarlier(run: Run, before: string): Promise<void> {
  const notice = (text: string): Entry => ({ kind: "notice", text });
  run.state.unreadBefore = undefined;
  const past = await run.platform.earlier(run.place, before).catch((error: unknown) => {
    run.append(notice("The earlier messages of this thread could not be read."));
    run.say({ text: `I could not read the earlier messages here. ${explain(error)}` });
    return { messages: [], gap: false };
  });

  let filesAhead = past.messages.reduce((sum, { files }) => sum + files.length, 0);
  for (const [n, message] of past.messages.entries()) {
    filesAhead -= message.files.length;
    const files = await fetchFiles(
      run,
      message.files,
      n === 0 ? EARLIER.files : Math.max(0, EARLIER.files - filesAhead),
    );
    const admitted = !refusalOf(run.bot.settings.access, message.author, run.place);
    const text = n === 0 ? run.excerpt(message.text) : clip(message.text, EARLIER.chars);
    add(run, entryOf(run, { ...message, text }, files, false, admitted));
    if (n === 0 && past.gap) run.append(notice("The thread is long: its middle is left out."));
  }
}
