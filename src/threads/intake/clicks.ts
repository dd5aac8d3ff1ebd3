import type { Click, Form, FormEntries, Person } from "../../bot/chat.ts";
import { type Inbox, STOP } from "../../bot/platform.ts";
import type { Answer } from "../../store/records.ts";
import { getThread, type StoredThread, setParticipants } from "../../store/threads.ts";
import { getWait, type StoredWait, settleWait, updateWait } from "../../store/waits.ts";
import { literal } from "../../util/text.ts";
import type { Bot } from "../bot.ts";
import { refusalOf } from "../rules/access.ts";
import { objectionTo } from "../rules/authority.ts";
import { confirmSignIn, signInNote, urlNote, WRONG_CODE } from "../waits/links.ts";
import { readWaitAction } from "../words.ts";
import { halt, IDLE } from "./commands.ts";
import { checkEntries, withEntries } from "./forms.ts";
import { submit } from "./submit.ts";

const SETTLED = "This has been settled already.";
const CODE_FORM: Form = {
  title: "Finish signing in",
  fields: [{ name: "code", label: "Code from the sign-in page", type: "text", required: true }],
};

interface Open {
  wait: StoredWait;
  thread: StoredThread;
  choice: string;
}

/** The wait that a button belongs to, if this person may settle it so. Otherwise why not. */
async function openWait(bot: Bot, { action, person }: Click): Promise<Open | string> {
  const { id = "", choice = "" } = readWaitAction(action) ?? {};
  const wait = await getWait(bot.db, id);
  const thread = wait && (await getThread(bot.db, wait.thread));
  const task = thread?.state.task;
  if (!wait || !thread || !task) return SETTLED;
  const { settings } = bot;
  const refusal = refusalOf(settings.access, person, thread.place);
  if (refusal) return refusal;
  if (wait.answer) return wait.answer.by ? `${literal(wait.answer.by.name)} has settled this already.` : SETTLED;
  if (wait.kind === "approval" && wait.lapsesAt <= Date.now()) return "This approval has lapsed. Ask again.";
  return objectionTo({ settings, place: thread.place, task }, wait, person, choice) ?? { wait, thread, choice };
}

async function settle(bot: Bot, { wait, thread }: Open, answer: Answer & { by: Person }): Promise<string | undefined> {
  const won = await submit(bot, thread, async (trx) => {
    if (!(await settleWait(trx, wait.id, answer))) return false;
    const participants = (await getThread(trx, thread.id))?.participants ?? [];
    if (wait.kind === "question") await setParticipants(trx, thread.id, [...new Set([...participants, answer.by.id])]);
    return true;
  });
  return won ? undefined : SETTLED;
}

async function clickWait(bot: Bot, click: Click): Promise<string | undefined> {
  const open = await openWait(bot, click);
  if (typeof open === "string") return open;
  const { wait, thread, choice } = open;
  if (choice !== "link") return settle(bot, open, { choice, by: click.person });
  if (wait.kind === "sign-in") return signInNote(bot, wait, thread.place, click.person);
  return wait.kind === "form" && "url" in wait.request ? urlNote(wait.request.url) : undefined;
}

function formOf(wait: StoredWait): Form | undefined {
  if (wait.kind === "sign-in") return CODE_FORM;
  return wait.kind === "form" && "form" in wait.request ? withEntries(wait.request.form, wait.entries) : undefined;
}

async function submitForm(bot: Bot, click: Click, page: FormEntries, last: boolean): ReturnType<Inbox["submitForm"]> {
  const open = await openWait(bot, click);
  if (typeof open === "string") return { note: open };
  const { wait, thread } = open;
  const by = click.person;
  if (wait.kind === "sign-in") {
    const confirmed = await confirmSignIn(bot, wait, thread.place, by, String(page.code ?? ""));
    if (confirmed) return { note: await settle(bot, open, { choice: "accept", by }) };
    return { errors: { code: WRONG_CODE } };
  }
  if (wait.kind !== "form" || !("form" in wait.request)) return { note: SETTLED };

  const entries = { ...wait.entries, ...page };
  const fields = wait.request.form.fields.filter(({ name }) => last || name in page);
  const { content, errors } = checkEntries(fields, entries);
  if (last && !errors) return { note: await settle(bot, open, { choice: "accept", by, content }) };
  await updateWait(bot.db, { ...wait, entries });
  return { errors };
}

export const clickHandlers = (bot: Bot): Pick<Inbox, "click" | "openForm" | "submitForm"> => ({
  async click(click) {
    const { action, place, person } = click;
    if (readWaitAction(action)) return clickWait(bot, click);
    const refusal = refusalOf(bot.settings.access, person, place);
    if (refusal) return refusal;
    if (action !== STOP) {
      const [word = ""] = action.split(":");
      const command = bot.commands.find((candidate) => candidate.word === word);
      return command?.click?.(click, action.slice(word.length + 1)) ?? "This button no longer works.";
    }
    // It may have waited out a freeze, and be meant for a task that is long over.
    if (bot.replica?.isWaking()) return "That press reached me late. If something should still stop, press again.";
    return (await halt("stop")(bot, place, person)) === IDLE ? IDLE : undefined;
  },
  async openForm(click) {
    const open = await openWait(bot, click);
    const form = typeof open === "string" ? undefined : formOf(open.wait);
    return form ? { form } : { note: typeof open === "string" ? open : SETTLED };
  },
  submitForm: (click, entries, last) => submitForm(bot, click, entries, last),
});
