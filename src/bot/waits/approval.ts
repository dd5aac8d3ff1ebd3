// Approval of tool calls: which calls need it, who may give it, and what it allows.

import { abandonCalls } from "../../agent/abandon.ts";
import { isRequest, openStep } from "../../agent/history.ts";
import type { Gate } from "../../agent/permission.ts";
import { type Ruled, ruleFor, type ToolRule } from "../../agent/rules.ts";
import { humanIn, isListed, type Person, type Scope } from "../../agent/scope.ts";
import type { Tool } from "../../agent/tool.ts";
import type { Text } from "../../lib/language.ts";
import { code } from "../../lib/text.ts";
import type { ApprovalAnswer, ApprovalWait } from "../../store/shapes/wait.ts";
import { isAdmin } from "../access.ts";
import { isNo, isYes } from "../inbox/words.ts";
import type { ThreadSession } from "../turn/session.ts";
import { CARD } from "./approval-phrases.ts";
import { type Authority, isAmong, isStarter, ownersOf, type WaitKind } from "./kind.ts";
import { WAIT } from "./phrases.ts";

const CHOICES = ["approve", "grant", "each", "deny"] as const;

/** Checks approvals against the current rules, not those in force when they were given. */
export const approvalGate =
  (authority: Authority, session: Pick<ThreadSession, "isGranted" | "scope">): Gate =>
  async (tool, rule, approvedBy) => {
    const granted = mayGrant(authority, rule, tool) && session.isGranted(patternOf(tool), authority.task.starter?.id);
    const approved = granted || approvedBy.some((by) => mayApprove(authority, rule, by));
    const allowed = rule.policy === "allow" || (rule.policy === "ask" && approved);
    if (!allowed && !(await anyoneMayApprove(authority, rule))) {
      const note = WAIT.nobodyCanApprove({ tool: code(tool.id) });
      return { why: "nobody here may approve it. Do not try it again.", note };
    }
    return allowed && (granted || !needsStarter(session.scope, tool, approvedBy)) ? "run" : "ask";
  };

/** With someone else's words in the conversation, a call on the starter's own sign-in may not be what the starter wants. */
export function needsStarter(scope: Scope, tool: Tool, approvedBy: Person[]): boolean {
  const starter = tool.personal ? humanIn(scope) : undefined;
  return starter !== undefined && scope.steered && !approvedBy.some(({ id }) => id === starter.id);
}

const patternOf = (tool: Pick<Tool, "id" | "grant">): string => tool.grant ?? tool.id;

export const needsAdmin = ({ access }: Pick<Authority, "access">, rule: ToolRule): boolean =>
  rule.adminApproves === true && access.admins.length > 0;

const approversOf = (authority: Authority, rule: ToolRule): string[] =>
  rule.approvers?.length ? rule.approvers : needsAdmin(authority, rule) ? authority.access.admins : ownersOf(authority);

const lacksAdmin = (authority: Authority, rule: ToolRule, person: Person): boolean =>
  needsAdmin(authority, rule) && !isAdmin(authority.access, person, authority.place);

const isSelfApproval = ({ task }: Authority, rule: ToolRule, id: string): boolean =>
  rule.selfApprove === false && task.speakers.includes(id);

function mayApprove(authority: Authority, rule: ToolRule, person: Person): boolean {
  if (isSelfApproval(authority, rule, person.id) || lacksAdmin(authority, rule, person)) return false;
  // The person at the terminal is an admin whom no list names.
  return isAmong(needsAdmin(authority, rule) ? (rule.approvers ?? []) : approversOf(authority, rule), person);
}

/** Whether **Allow in this thread** is on offer. */
export const mayGrant = ({ task }: Authority, rule: ToolRule, tool: Ruled): boolean =>
  !rule.approvers?.length &&
  !rule.adminApproves &&
  rule.selfApprove !== false &&
  !rule.locked &&
  !task.source &&
  !tool.alwaysAsks;

async function anyoneMayApprove(authority: Authority, rule: ToolRule): Promise<boolean> {
  const { access, place, task, platform } = authority;
  const { users, channels } = access;
  // Nobody else can see into a DM.
  if (place.direct && task.starter) return mayApprove(authority, rule, task.starter);
  if (!task.starter && channels.length && !channels.includes(place.channel)) return false;

  /** An id that belongs to no member may be a role or group, which is assumed to include an admitted person. */
  async function isAdmitted(id: string): Promise<boolean> {
    if (!users.length || users.includes(id) || id === task.starter?.id) return true;
    const person = await platform?.person?.(place, id).catch(() => undefined);
    return person?.standing !== "member" || isListed(users, person);
  }
  const approvers = approversOf(authority, rule);
  const unbarred = approvers.filter((id) => !isSelfApproval(authority, rule, id));
  return !approvers.length || (await Promise.all(unbarred.map(isAdmitted))).includes(true);
}

const callsOf = (wait: ApprovalWait): ApprovalWait[] => [
  wait,
  ...(wait.others ?? []).map((call) => ({ ...wait, ...call })),
];

function objection(wait: ApprovalWait, choice: string, person: Person, authority: Authority): Text | undefined {
  const rule = ruleFor(authority.rules, wait.tool, wait.args);
  const starts = isStarter(authority, person);
  if ((choice === "deny" || choice === "each") && (starts || isAmong(approversOf(authority, rule), person)))
    return undefined;
  if (wait.personal) {
    const why = WAIT.personalApproval();
    return starts ? undefined : why;
  }
  if (choice === "grant" && !mayGrant(authority, rule, wait.tool)) {
    return WAIT.noGrant();
  }
  if (mayApprove(authority, rule, person)) return undefined;
  if (lacksAdmin(authority, rule, person)) return CARD.adminOnly();
  if (isSelfApproval(authority, rule, person.id)) {
    return WAIT.secondPerson();
  }
  return rule.approvers?.length ? WAIT.notApprover() : WAIT.ownerDecides();
}

export const approval: WaitKind<ApprovalWait, ApprovalAnswer> = {
  waitsFor: WAIT.approvalAwaited(),
  objection: (wait, ...who) =>
    wait.lapsesAt <= Date.now()
      ? WAIT.hasLapsed()
      : callsOf(wait)
          .map((call) => objection(call, ...who))
          .find(Boolean),
  async press(_wait, choice, by) {
    const type = CHOICES.find((known) => known === choice);
    return { answer: type && { type, by } };
  },
  async onMessage(wait, word, by, authority) {
    if (objection(wait, "deny", by, authority)) return undefined;
    if (isNo(word)) return { consumed: true, answer: { type: "deny", by } };
    if (!isYes(word)) return { answer: { type: "message", by } };
    return { consumed: true, note: WAIT.pressApprove() };
  },
  resolve(wait, answer, session) {
    if (answer.type === "lapse") {
      const why = WAIT.nobodyApproved();
      // Someone who wrote meanwhile is still owed an answer.
      const goesOn = openStep(session.history)?.after.some(isRequest);
      abandonCalls(session, String(why));
      return { footer: WAIT.lapsed(), ends: goesOn ? undefined : { outcome: "lapsed", why } };
    }
    const { type, by } = answer;
    if (type === "message") {
      abandonCalls(session, `it was withdrawn, because ${by.name} sent a new message.`, by);
      return { footer: WAIT.withdrawn() };
    }
    const callIds = callsOf(wait).map(({ callId }) => callId);
    if (type === "each") {
      session.askOneByOne(callIds);
      return { footer: WAIT.split() };
    }
    for (const callId of callIds) session.append({ kind: "decision", callId, by, approved: type !== "deny" });
    if (type === "grant") session.grant(patternOf(wait.tool), by.id);
    return { footer: { approve: WAIT.approved(), grant: WAIT.granted(), deny: WAIT.denied() }[type] };
  },
};
