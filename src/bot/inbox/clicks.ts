// Handles button presses and submitted forms. An answer to a wait is stored, and the wait's thread is woken.

import { languageAt } from "../../config/languages.ts";
import type { Settings } from "../../config/settings.ts";
import type { Text } from "../../lib/language.ts";
import { literal } from "../../lib/text.ts";
import { type Click, type Inbox, STOP } from "../../port/platform.ts";
import { addInput } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import { taskIn } from "../../store/shapes/thread.ts";
import type { Answer } from "../../store/shapes/wait.ts";
import { addParticipant, getThread, type StoredThread } from "../../store/threads.ts";
import { getWait, type StoredWait, settleWait, updateWait } from "../../store/waits.ts";
import { refusalOf } from "../access.ts";
import type { Commands } from "../commands.ts";
import type { IsWaking } from "../freeze.ts";
import { kindOf, readWaitAction } from "../waits/index.ts";
import type { Authority, AuthorityOf } from "../waits/kind.ts";
import { submit, type Wake } from "./input.ts";
import { INBOX } from "./phrases.ts";

const SETTLED = INBOX.settled();

interface Dependencies {
  db: Db;
  settings: Settings;
  commands: Pick<Commands, "click" | "stop">;
  authorityOf: AuthorityOf;
  wake: Wake;
  isWaking?: IsWaking;
}

interface Open {
  wait: StoredWait;
  thread: StoredThread;
  choice: string;
  authority: Authority;
}

export function clickHandlers(deps: Dependencies): Pick<Inbox, "click" | "openForm" | "submitForm"> {
  const { db, settings, commands, authorityOf, wake, isWaking } = deps;
  const { access } = settings;

  /** The wait that a button belongs to, if this person may press it. Otherwise why not. */
  async function loadOpenWait({ action, person }: Click): Promise<Open | { note: Text }> {
    const { id = "", choice = "" } = readWaitAction(action) ?? {};
    const wait = await getWait(db, id);
    const thread = wait && (await getThread(db, wait.thread));
    const task = thread && taskIn(thread.state);
    if (!wait || !thread || !task) return { note: SETTLED };
    const refusal = refusalOf(access, person, thread.place);
    if (refusal) return { note: refusal };
    const by = wait.answer?.by;
    if (wait.answer) return { note: by ? INBOX.settledBy({ name: literal(by.name) }) : SETTLED };
    const authority = authorityOf(thread.place, task);
    const note = kindOf(wait).objection?.(wait, choice, person, authority);
    return note ? { note } : { wait, thread, choice, authority };
  }

  /** If several people press at once, the first answer is stored. Resolves with the note for the others. */
  async function settle({ wait, thread }: Open, answer: Answer): Promise<Text | undefined> {
    const won = await submit(db, wake, thread, async (trx) => {
      if (!(await settleWait(trx, wait.id, answer))) return false;
      // Choosing an option makes the person a participant, so their next reply needs no mention.
      if (answer.type === "option") {
        await addParticipant(trx, thread.id, (await getThread(trx, thread.id))?.participants ?? [], answer.by.id);
      }
      return true;
    });
    return won ? undefined : SETTLED;
  }

  async function pressCard(click: Click): Promise<Text | undefined> {
    const open = await loadOpenWait(click);
    if ("note" in open) return open.note;
    const { answer, input, note } = await kindOf(open.wait).press(open.wait, open.choice, click.person, open.authority);
    if (input) await submit(db, wake, open.thread, (trx) => addInput(trx, open.thread.id, input));
    return answer ? settle(open, answer) : note;
  }

  async function press(click: Click): Promise<Text | undefined> {
    const { action, place, person } = click;
    if (readWaitAction(action)) return pressCard(click);
    const refusal = refusalOf(access, person, place);
    if (refusal) return refusal;
    if (action !== STOP) return commands.click(action, { place, person });
    // The press may have been queued while this process was frozen, and be meant for a task that has ended since.
    if (isWaking?.()) return INBOX.latePress();
    return commands.stop({ place, person });
  }

  return {
    click: async (click) => languageAt(settings, click.place).say(await press(click)),

    async openForm(click) {
      const language = languageAt(settings, click.place);
      const open = await loadOpenWait(click);
      if ("note" in open) return { note: language.say(open.note) };
      const form = kindOf(open.wait).form?.of(open.wait, language);
      return form ? { form } : { note: language.say(SETTLED) };
    },

    async submitForm(click, page, last) {
      const language = languageAt(settings, click.place);
      const open = await loadOpenWait(click);
      if ("note" in open) return { note: language.say(open.note) };
      const { wait, authority } = open;
      const { form } = kindOf(wait);
      if (!form?.of(wait, language)) return { note: language.say(SETTLED) };
      const { answer, errors, entries } = await form.submit(wait, { entries: page, last }, click.person, authority);
      if (answer) return { note: language.say(await settle(open, answer)) };
      if (entries && wait.kind === "form") await updateWait(db, { ...wait, entries });
      return { errors };
    },
  };
}
