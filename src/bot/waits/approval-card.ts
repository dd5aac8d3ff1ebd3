// What an approval shows: each call as it will run, why it asks, and who may decide.

import type { Asked } from "../../agent/calls.ts";
import type { MessageEntry } from "../../agent/history.ts";
import { earlierWrite } from "../../agent/repeats.ts";
import { ruleFor, type ToolRule } from "../../agent/rules.ts";
import { titlesOf } from "../../agent/titles.ts";
import { isTeamTool } from "../../agent/tool.ts";
import { joined, type Language, type Phrase, sentences, type Text } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip, code, fenced, oneLine, shownName, spellOut } from "../../lib/text.ts";
import type { ApprovalWait, PendingCall } from "../../store/shapes/wait.ts";
import { isAdmin } from "../access.ts";
import { titleOf } from "../reply/lines.ts";
import { closeFences } from "../reply/split.ts";
import { tagOf } from "../reply/tags.ts";
import type { ThreadSession } from "../turn/session.ts";
import { mayGrant, needsAdmin, needsStarter } from "./approval.ts";
import { CARD } from "./approval-phrases.ts";
import { showAbridged, showWhole } from "./arguments.ts";
import { exactlyInline } from "./exact-text.ts";
import type { Authority, Card, Choice } from "./kind.ts";

/** Longer arguments are attached as a file. */
const INLINE_ARGUMENTS = 6000;
const EVENT_CHARS = 600;
const SUBTASK_CHARS = 80;
const MOST_TAGGED = 20;
const ARGUMENTS_FILE = "arguments.json";

type Session = Pick<ThreadSession, "scope" | "oneByOne" | "history">;

/** JSON with invisible and bidirectional control characters escaped. */
const exactJson = (args: unknown): string => spellOut(JSON.stringify(args, null, 2), /[\p{Cf}\p{Zl}\p{Zp}\x7f-\x9f]/gu);

const pending = ({ call, tool: { id, policy, alwaysAsks, adminApproves, grant, aliases } }: Asked): PendingCall => ({
  callId: call.id,
  tool: { id, policy, alwaysAsks, adminApproves, grant, aliases },
  args: call.args,
});

/** The `later` calls that the same people would approve share the card. `trigger` started an unattended task. */
export async function approvalCard(
  first: Asked,
  later: Asked[],
  session: Session,
  authority: Authority,
  trigger?: MessageEntry,
): Promise<Card<ApprovalWait>> {
  const ruleOf = ({ tool, call }: Asked): ToolRule => ruleFor(authority.rules, tool, call.args);
  const isPersonal = ({ tool, approvedBy }: Asked): boolean => needsStarter(session.scope, tool, approvedBy);
  function decidersOf(asked: Asked): string {
    const rule = ruleOf(asked);
    const limits = [rule.selfApprove !== false, needsAdmin(authority, rule), isPersonal(asked)];
    return JSON.stringify([rule.approvers?.toSorted() ?? [], limits]);
  }
  const alone = session.oneByOne.includes(first.call.id);
  const others = alone ? [] : later.filter((asked) => decidersOf(asked) === decidersOf(first));
  const [calls, rule, personal] = [[first, ...others], ruleOf(first), isPersonal(first)];

  const { who, notify } = await deciders(rule, personal, authority);
  const { language } = authority;
  const { shown, file } = showCalls(calls, session, language);
  const text = [
    sentences(others.length ? CARD.askAll({ count: calls.length }) : CARD.ask(), who),
    calls.some(({ mayLeak }) => mayLeak) && CARD.leak(),
    subtaskOf(session),
    eventOf(authority, trigger),
    ...shown,
  ];
  const grantable = calls.every(
    (asked) => asked.tool.id === first.tool.id && mayGrant(authority, ruleOf(asked), asked.tool),
  );
  const choices: (Choice | false)[] = [
    { choice: "approve", label: language.say(others.length ? CARD.approveAll() : CARD.approve()), style: "primary" },
    others.length > 0 && { choice: "each", label: language.say(CARD.each()) },
    grantable && { choice: "grant", label: language.say(CARD.grant()) },
    { choice: "deny", label: language.say(CARD.deny()), style: "danger" },
  ];
  const starter = authority.task.starter ? [authority.task.starter.id] : [];
  const reminder = { at: Date.now() + LIMITS.reminderMs, notify: notify.length ? notify : starter };
  const lapsesAt = Date.now() + LIMITS.approvalMs;
  return {
    wait: { kind: "approval", ...pending(first), others: others.map(pending), personal, reminder, lapsesAt },
    text: language.say(joined(text, "\n\n")),
    file,
    notify,
    names: authority.task.starter,
    choices: choices.filter((choice) => choice !== false),
  };
}

/** A server can give a tool any title, so the heading also shows the id that rules use. */
function headingOf({ tool }: Asked, number: number | false): Phrase {
  const title = joined(["**", number !== false && `${number}. `, titleOf(titlesOf(tool)) || "?", "**"], "");
  return joined([title, isTeamTool(tool) && exactlyInline(tool.id)], " · ");
}

function showCalls(
  calls: Asked[],
  session: Session,
  language: Language,
): { shown: (Text | false | undefined)[]; file?: Card<unknown>["file"] } {
  const several = calls.length > 1;
  const whole = calls.map(({ tool, call }) => showWhole(tool, call.args, INLINE_ARGUMENTS, language));
  const attached = whole.includes(undefined) || whole.join("").length > INLINE_ARGUMENTS;
  const shown = [
    attached && CARD.abridged({ file: code(ARGUMENTS_FILE) }),
    ...calls.flatMap((asked, n) => [
      headingOf(asked, several && n + 1),
      repeatNote(session, asked.call),
      asked.preview && closeFences(language.say(asked.preview)),
      attached ? showAbridged(asked.tool, asked.call.args, INLINE_ARGUMENTS / calls.length, language) : whole[n],
    ]),
  ];
  if (!attached) return { shown };
  const all = several ? calls.map(({ tool, call }) => ({ tool: tool.id, args: call.args })) : calls[0]?.call.args;
  return { shown, file: { name: ARGUMENTS_FILE, data: Buffer.from(exactJson(all)) } };
}

function repeatNote({ history }: Session, call: Asked["call"]): Phrase | undefined {
  const outcome = earlierWrite(history, call);
  if (!outcome) return undefined;
  return outcome === "ok" ? CARD.repeatsDone() : CARD.repeatsUnknown();
}

/** Names the sub-task that asks, since several may ask at once. */
function subtaskOf({ history }: Session): Phrase | undefined {
  const requests = history.flatMap((entry) =>
    entry.kind === "summary" ? entry.requests : entry.kind === "message" ? entry : [],
  );
  const request = requests.find(({ delegated }) => delegated);
  return request && CARD.subtask({ task: code(clip(oneLine(request.text), SUBTASK_CHARS)) });
}

/** What started an unattended task, since whoever decides did not ask for it. */
function eventOf({ task }: Authority, trigger?: MessageEntry): Phrase | undefined {
  if (!task.source) return undefined;
  const event = trigger && (trigger.quotes?.[0]?.text ?? trigger.text);
  const source = code(task.source);
  return event
    ? joined([CARD.startedWith({ source }), fenced(clip(event, EVENT_CHARS))], "\n\n")
    : CARD.started({ source });
}

/** Listed approvers are notified, as are the admins when nobody is watching or only they may approve. */
async function deciders(
  rule: ToolRule,
  personal: boolean,
  { task, access, place, platform }: Authority,
): Promise<{ who: Phrase; notify: string[] }> {
  const starter = task.starter && shownName(task.starter.name);
  if (personal) return { who: CARD.personal({ name: starter ?? shownName(undefined) }), notify: [] };

  const { approvers = [], selfApprove } = rule;
  const [second, adminOnly] = [selfApprove === false, needsAdmin({ access }, rule)];
  // No admin is notified if the starter is an admin.
  const callsAdmins = adminOnly && !(task.starter && isAdmin(access, task.starter, place));
  const listed = approvers.length ? approvers : task.source || second || callsAdmins ? access.admins : [];
  const unbarred = place.direct ? [] : listed.filter((id) => !second || !task.speakers.includes(id));
  // An id that belongs to no person is tagged as a role or group.
  async function tagged(id: string): Promise<string> {
    const person = await platform?.person?.(place, id).catch(() => undefined);
    return !platform?.person || (person && person.standing !== "outsider") ? id : `&${id}`;
  }
  const notify = await Promise.all(unbarred.slice(0, MOST_TAGGED).map(tagged));
  const orAdmin = access.admins.length > 0 && !place.direct;
  const named = starter && (orAdmin ? CARD.starterOrAdmin : CARD.starter)({ name: starter });
  const owners = adminOnly ? CARD.admin() : named || (orAdmin ? CARD.admin() : CARD.anyone());
  const who = second ? CARD.second() : approvers.length ? CARD.approver() : owners;
  const tags = notify.map(tagOf).join(", ");
  const alsoAdmin = adminOnly && who !== owners && CARD.adminOnly();
  return { who: sentences(alsoAdmin, tags ? CARD.whoTagged({ who, tags }) : CARD.who({ who })), notify };
}
