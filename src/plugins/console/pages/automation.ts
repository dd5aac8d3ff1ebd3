import { html } from "hono/html";
import { ThreadlingError } from "../../../lib/errors.ts";
import { clip, oneLine } from "../../../lib/text.ts";
import type { Automation, TaskRecord } from "../../../port/index.ts";
import type { Page } from "../ui/layout.ts";
import { action, badge, type Column, type Content, card, empty, table, time } from "../ui/parts.ts";
import { outcomeBadge } from "../ui/task-parts.ts";
import type { Action, View } from "../view.ts";

const NAME_CHARS = 64;
const KINDS = {
  schedule: ["Schedules", "Ask the bot to do something every morning, or add `schedules` to agent.json."],
  watch: ["Watches", "A watch starts a task when a matching message is posted. Add `watches` to agent.json."],
  webhook: ["Webhooks", "A webhook starts a task when another system calls. Add `webhooks` to agent.json."],
} as const;

interface Row {
  automation: Automation;
  /** Undefined where it is private. */
  name?: string;
  channel: string;
  last?: TaskRecord;
}

async function loadRow(view: View, automation: Automation): Promise<Row> {
  const { name, place, lastRun, madeInChat } = automation;
  const [hidden, channel, [last]] = await Promise.all([
    view.directory.hides(place),
    view.directory.channel(place),
    lastRun ? view.admin.listTasks({ thread: lastRun.thread, triggered: true }, 1) : [],
  ]);
  // A schedule from the chat is named by its prompt. The names in agent.json are the operator's own.
  const isPrivate = (hidden && madeInChat) || (automation.private && !view.host.options.showPrivate);
  return { automation, name: isPrivate ? undefined : clip(oneLine(view.host.mask(name)), NAME_CHARS), channel, last };
}

/** By what is shown, since a private schedule's place in the alphabet would tell how its prompt begins. */
const byName = (a: Row, b: Row): number =>
  (a.name ?? "").localeCompare(b.name ?? "") || a.automation.id.localeCompare(b.automation.id);

const shownName = (name: string | undefined): Content =>
  name === undefined ? html`<span class="private">Private schedule</span>` : html`<bdi class="title">${name}</bdi>`;

function columnsFor(view: View): Column<Row>[] {
  function lastRun({ automation: { lastRun }, last }: Row): Content {
    if (!lastRun) return "Never";
    return last
      ? html`<a href="${view.href("task", { id: last.id })}">${outcomeBadge(last)} ${time(lastRun.at)}</a>`
      : time(lastRun.at);
  }
  function nextRun({ automation: { kind, paused, nextRun } }: Row): Content {
    if (paused) return badge("Paused", "warn");
    return nextRun ? time(nextRun) : { schedule: "–", watch: "At a match", webhook: "At a call" }[kind];
  }
  function buttons({ automation: { kind, id, paused, runNow } }: Row): Content {
    const button = (label: string, name: string): Content =>
      action(view.href("automation"), label, { kind, id, action: name });
    return html`<div class="buttons">${runNow && button("Run now", "run")}${paused ? button("Resume", "resume") : button("Pause", "pause")}</div>`;
  }
  return [
    {
      label: "Name",
      style: "main",
      cell: ({ name, channel, automation }) =>
        html`${shownName(name)}<small><bdi>${channel}</bdi> · ${view.host.mask(automation.when)}</small>`,
    },
    { label: "Last run", cell: lastRun },
    { label: "Next run", cell: nextRun },
    { label: "Actions", style: "actions", cell: buttons },
  ];
}

export async function automationPage(view: View): Promise<Page> {
  const all = await view.admin.automations();
  const rows = (await Promise.all(all.map((automation) => loadRow(view, automation)))).sort(byName);
  return {
    title: "Automation",
    lead: "What starts tasks while nobody is typing.",
    body: Object.entries(KINDS).map(([kind, [title, hint]]) => {
      const own = rows.filter(({ automation }) => automation.kind === kind);
      return card(title, own.length ? table(columnsFor(view), own) : empty(`No ${title.toLowerCase()} yet`, hint));
    }),
  };
}

export const changeAutomation: Action = async (view, { kind, id, action: name }) => {
  const found = (await view.admin.automations()).find((one) => one.kind === kind && one.id === id);
  if (!found) throw new ThreadlingError("no-automation", "That no longer exists.", "Open Automation to see what does.");
  const done = (what: string) => ({ note: `The ${found.kind} ${what}.`, back: view.href("automation") });
  if (name === "pause") return found.pause(view.by).then(() => done("is paused"));
  if (name === "resume") return found.resume(view.by).then(() => done("is active again"));
  if (name === "run" && found.runNow) return found.runNow(view.by).then(() => done("has started"));
  throw new ThreadlingError("arguments", `A ${found.kind} has no such action.`, "Use the buttons under Automation.");
};
