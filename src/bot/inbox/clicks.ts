// Handles button presses and submitted forms. An answer to a wait is stored, and the wait's thread is woken.

import { literal } from "../../lib/text.ts";
import type { Access } from "../../port/host.ts";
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

const SETTLED = "This has been settled already.";

interface Dependencies {
  db: Db;
  access: Access;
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
  const { db, access, commands, authorityOf, wake, isWaking } = deps;

  /** The wait that a button belongs to, if this person may press it. Otherwise why not. */
  async function loadOpenWait({ action, person }: Click): Promise<Open | string> {
    const { id = "", choice = "" } = readWaitAction(action) ?? {};
    const wait = await getWait(db, id);
    const thread = wait && (await getThread(db, wait.thread));
    const task = thread && taskIn(thread.state);
    if (!wait || !thread || !task) return SETTLED;
    const refusal = refusalOf(access, person, thread.place);
    if (refusal) return refusal;
    if (wait.answer) return wait.answer.by ? `${literal(wait.answer.by.name)} has settled this already.` : SETTLED;
    const authority = authorityOf(thread.place, task);
    return kindOf(wait).objection?.(wait, choice, person, authority) ?? { wait, thread, choice, authority };
  }

  /** If several people press at once, the first answer is stored. Resolves with the note for the others. */
  async function settle({ wait, thread }: Open, answer: Answer): Promise<string | undefined> {
    const won = await submit(db, wake, thread, async (trx) => {
      if (!(await settleWait(trx, wait.id, answer))) return false;
      // Choosing an option is speaking to the bot, so their next reply needs no mention.
      if (answer.type === "option") {
        await addParticipant(trx, thread.id, (await getThread(trx, thread.id))?.participants ?? [], answer.by.id);
      }
      return true;
    });
    return won ? undefined : SETTLED;
  }

  async function pressCard(click: Click): Promise<string | undefined> {
    const open = await loadOpenWait(click);
    if (typeof open === "string") return open;
    const { answer, input, note } = await kindOf(open.wait).press(open.wait, open.choice, click.person, open.authority);
    if (input) await submit(db, wake, open.thread, (trx) => addInput(trx, open.thread.id, input));
    return answer ? settle(open, answer) : note;
  }

  return {
    async click(click) {
      const { action, place, person } = click;
      if (readWaitAction(action)) return pressCard(click);
      const refusal = refusalOf(access, person, place);
      if (refusal) return refusal;
      if (action !== STOP) return commands.click(action, { place, person });
      // The press may have been queued while this process was frozen, and be meant for a task that has ended since.
      if (isWaking?.()) return "That press reached me late. If something should still stop, press again.";
      return commands.stop({ place, person });
    },

    async openForm(click) {
      const open = await loadOpenWait(click);
      if (typeof open === "string") return { note: open };
      const form = kindOf(open.wait).form?.of(open.wait);
      return form ? { form } : { note: SETTLED };
    },

    async submitForm(click, page, last) {
      const open = await loadOpenWait(click);
      if (typeof open === "string") return { note: open };
      const { wait, authority } = open;
      const { form } = kindOf(wait);
      if (!form?.of(wait)) return { note: SETTLED };
      const { answer, errors, entries } = await form.submit(wait, { entries: page, last }, click.person, authority);
      if (answer) return { note: await settle(open, answer) };
      if (entries && wait.kind === "form") await updateWait(db, { ...wait, entries });
      return { errors };
    },
  };
}
