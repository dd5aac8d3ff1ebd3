import { html } from "hono/html";
import { explain, hasCode, ThreadlingError } from "../../../lib/errors.ts";
import { clip, oneLine } from "../../../lib/text.ts";
import type { Automation, TaskRecord } from "../../../port/index.ts";
import type { Page } from "../ui/layout.ts";
import {
  action,
  type ButtonOptions,
  badge,
  type Column,
  type Content,
  card,
  empty,
  inactiveButton,
  joinWithDots,
  table,
  time,
  withCode,
} from "../ui/parts.ts";
import { outcomeBadge } from "../ui/task-parts.ts";
import type { Action, ActionResult, Fields, View } from "../view.ts";

const NAME_CHARS = 64;
const KINDS = {
  schedule: {
    title: "Schedules",
    hint: "Ask the bot to do something every morning, or add `schedules` to agent.json.",
    active: "–",
  },
  watch: {
    title: "Watches",
    hint: "A watch starts a task when a matching message is posted. Ask the bot for one, or add `watches` to agent.json.",
    active: "At a match",
  },
  webhook: {
    title: "Webhooks",
    hint: "A webhook starts a task when another system calls. Add `webhooks` to agent.json.",
    active: "At a call",
  },
  instructions: {
    title: "Instructions",
    hint: "Tell the bot in a channel how it should always answer there. A `prompt` in agent.json is under Settings.",
    active: "In force",
  },
} as const;

interface Row {
  automation: Automation;
  /** The full name on one line, or undefined if it is private. */
  name?: string;
  channel: string;
  /** Names the automation in a notice or a label, without private text. */
  subject: string;
  /** Whether the automation's platform is configured. */
  isServed: boolean;
  last?: TaskRecord;
}

async function loadLastTask({ host, admin }: View, { source }: Automation): Promise<TaskRecord | undefined> {
  // By source and not by thread, which several watches or schedules may share.
  const [newest] = source ? await host.recentTasks(source, 1) : [];
  return newest && (await admin.listTasks({ id: newest.id }, 1))[0];
}

async function loadRow(view: View, automation: Automation): Promise<Row> {
  const { kind, place, owner } = automation;
  const [hidden, channel, last] = await Promise.all([
    view.directory.hides(place),
    view.directory.channel(place),
    loadLastTask(view, automation),
  ]);
  // An automation that was made in chat has its prompt as its name, which can be private. A name in agent.json cannot.
  const isPrivate = (hidden && owner) || (automation.private && !view.host.options.showPrivate);
  const name = isPrivate ? undefined : oneLine(view.host.mask(automation.name));
  const what = name === undefined ? `private ${kind}` : `${kind} “${clip(name, NAME_CHARS)}”`;
  const isServed = view.host.platforms.includes(place.platform);
  return { automation, name, channel, subject: `the ${what} in ${channel}`, isServed, last };
}

/** Sorts by the displayed name, since a private schedule's place in the alphabet would tell how its prompt begins. */
const byName = (a: Row, b: Row): number =>
  (a.name ?? "").localeCompare(b.name ?? "") || a.automation.id.localeCompare(b.automation.id);

/** Numbers the rows that read alike, so that each button has a name of its own. */
function withDistinctSubjects(rows: Row[]): Row[] {
  const counts = new Map<string, number>();
  return rows.map((row) => {
    const count = (counts.get(row.subject) ?? 0) + 1;
    counts.set(row.subject, count);
    return count > 1 ? { ...row, subject: `${row.subject} (${count})` } : row;
  });
}

function nameCell({ host }: View, { name, channel, automation: { kind, owner, when } }: Row): Content {
  // Instructions are shown whole, because they have no task page on which the rest could be read.
  const shown = name && (kind === "instructions" ? name : clip(name, NAME_CHARS));
  const title = shown ? html`<bdi class="title">${shown}</bdi>` : html`<span class="private">Private ${kind}</span>`;
  // The words that a watch looks for are as private as its prompt.
  const facts = [channel, (shown || kind !== "watch") && host.mask(when), owner && `Made by ${owner.name ?? owner.id}`];
  return html`${title}<small>${joinWithDots(facts.map((fact) => fact && html`<bdi>${fact}</bdi>`))}</small>`;
}

function lastRunCell(view: View, { automation: { lastRun }, last }: Row): Content {
  if (last)
    return html`<a href="${view.href("task", { id: last.id })}">${outcomeBadge(last)} ${time(last.startedAt)}</a>`;
  return lastRun ? time(lastRun) : "Never";
}

function stateCell({ automation: { kind, place, paused, pausedWhy, nextRun }, isServed }: Row): Content {
  if (!isServed) return html`${badge("Off", "bad")}<small>${place.platform} is not configured</small>`;
  if (paused) return [badge("Paused", "warn"), pausedWhy && html`<small>${withCode(String(pausedWhy))}</small>`];
  return nextRun ? time(nextRun) : KINDS[kind].active;
}

function buttons(view: View, { automation, subject, isServed }: Row): Content {
  const { kind, id, paused, runNow, remove, lastRun = 0 } = automation;
  const button = (label: string, fields: Fields, options?: ButtonOptions): Content =>
    action(view.href("automation"), label, { kind, id, ...fields }, { subject, ...options });
  // Pause and Resume each have their own place, so that a repeated tap cannot undo the first.
  const toggle = paused
    ? [inactiveButton("Pause"), button("Resume", { action: "resume" })]
    : [button("Pause", { action: "pause" }), inactiveButton("Resume")];
  const confirm = `Delete ${subject}? This cannot be undone.`;
  return html`<div class="buttons">${[
    isServed && [runNow && button("Run now", { action: "run", lastRun: String(lastRun) }), toggle],
    remove && button("Delete", { action: "delete" }, { style: "danger", confirm }),
  ]}</div>`;
}

function columnsFor(view: View, kind: string): Column<Row>[] {
  const runs = kind !== "instructions";
  return [
    { label: runs ? "Name" : "Text", style: "main", cell: (row) => nameCell(view, row) },
    ...(runs ? [{ label: "Last run", cell: (row: Row) => lastRunCell(view, row) }] : []),
    { label: runs ? "Next run" : "State", cell: stateCell },
    { label: "Actions", style: "actions", cell: (row) => buttons(view, row) },
  ];
}

export async function automationPage(view: View): Promise<Page> {
  const all = await view.admin.automations();
  const rows = withDistinctSubjects((await Promise.all(all.map((one) => loadRow(view, one)))).sort(byName));
  return {
    title: "Automation",
    lead: "What starts tasks while nobody is typing, and what channels have told the bot to follow.",
    body: Object.entries(KINDS).map(([kind, { title, hint }]) => {
      const own = rows.filter(({ automation }) => automation.kind === kind);
      return card(
        title,
        own.length ? table(columnsFor(view, kind), own) : empty(`No ${title.toLowerCase()} yet`, hint),
      );
    }),
  };
}

type Outcome = Omit<ActionResult, "back">;

const nothing = (note: string): Outcome => ({ note, didNothing: true });

async function runNow(view: View, { automation, subject, isServed }: Row, form: Fields): Promise<Outcome> {
  const notStarted = (why: string): Outcome => nothing(`Did not start ${subject}. ${why}`);
  if (!isServed) return notStarted(`It posts to ${automation.place.platform}, which is not configured.`);
  // A second tab, or a second admin, may have an older page.
  if (form.lastRun && Number(form.lastRun) !== (automation.lastRun ?? 0)) {
    return notStarted("It has run since that page was loaded.");
  }
  try {
    await automation.runNow?.(view.by);
    return { note: `Started ${subject}.` };
  } catch (error) {
    if (hasCode(error, "automation")) return notStarted(explain(error));
    throw error;
  }
}

async function act(view: View, row: Row, form: Fields): Promise<Outcome> {
  const { automation, subject } = row;
  const report = async (changed: Promise<boolean>, did: string, otherwise: string): Promise<Outcome> =>
    (await changed) ? { note: `${did} ${subject}.` } : nothing(`${otherwise}: ${subject}.`);
  if (form.action === "pause") return report(automation.pause(view.by), "Paused", "Already paused");
  if (form.action === "resume") return report(automation.resume(view.by), "Resumed", "Already active");
  if (form.action === "delete" && automation.remove)
    return report(automation.remove(view.by), "Deleted", "Already deleted");
  if (form.action === "run" && automation.runNow) return runNow(view, row, form);
  throw new ThreadlingError(
    "arguments",
    `There is no such action for ${subject}.`,
    "Use the buttons under Automation.",
  );
}

export const changeAutomation: Action = async (view, form) => {
  const back = view.href("automation");
  const found = (await view.admin.automations()).find(({ kind, id }) => kind === form.kind && id === form.id);
  if (found) return { ...(await act(view, await loadRow(view, found), form)), back };
  if (form.action === "delete") return { ...nothing("That was already deleted."), back };
  throw new ThreadlingError("no-automation", "That no longer exists.", "Open Automation to see what does.");
};
