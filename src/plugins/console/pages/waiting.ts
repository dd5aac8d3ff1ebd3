import { html } from "hono/html";
import type { OpenWait } from "../../../port/index.ts";
import { whole } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import { card, empty, type Html, linkButton } from "../ui/parts.ts";
import { lookupNote } from "../ui/task-parts.ts";
import { loadWaitRows, waitTable } from "../ui/waits.ts";
import { type Fields, skipIn, type View } from "../view.ts";

const PAGE = 30;

const GROUPS: Record<OpenWait["group"], string> = {
  held: "Approvals, forms and sign-ins",
  paused: "Paused calls and polls",
  asked: "Questions",
};

const NONE = empty(
  "Nothing is waiting",
  "When the bot asks a question, needs an approval or waits for something, it shows up here until that is settled.",
);

export async function waitingPage(view: View, query: Fields): Promise<Page> {
  const { waits, skip, total } = await view.admin.listWaits(skipIn(query), PAGE);
  const rows = await loadWaitRows(view, waits);
  const cards = Object.entries(GROUPS).map(([group, title]) => {
    const own = rows.filter(({ wait }) => wait.group === group);
    return own.length > 0 && card(title, waitTable(view, own));
  });
  const end = Math.min(skip + PAGE, total);
  const turnTo = (label: string, to: number): Html =>
    linkButton(view.href("waiting", { skip: to > 0 ? String(to) : "" }), label);
  const pages = html`<footer class="more card"><span>${skip > 0 && turnTo("Previous", skip - PAGE)}</span><span>${whole(skip + 1)} to ${whole(end)} of ${whole(total)}</span><span>${end < total && turnTo("Next", end)}</span></footer>`;
  return {
    title: "Waiting",
    lead: "What tasks wait for, the oldest of each kind first. It is settled in the chat, where the team sees who decided.",
    body: total
      ? [lookupNote(view), cards, (skip > 0 || end < total) && pages]
      : html`<section class="card">${NONE}</section>`,
  };
}
