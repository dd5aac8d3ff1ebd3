// What an approval shows: each call as it will run, why it asks, and who may decide.
import type { Asked } from "../../agent/calls.ts";
import type { MessageEntry } from "../../agent/history.ts";
import { earlierWrite } from "../../agent/repeats.ts";
import { ruleFor, type ToolRule } from "../../agent/rules.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip, code, fenced, oneLine, shownName, spellOut } from "../../lib/text.ts";
import type { ApprovalWait, PendingCall } from "../../store/shapes/wait.ts";
import { closeFences } from "../reply/split.ts";
import { tagOf } from "../reply/tags.ts";
import type { ThreadSession } from "../turn/session.ts";
import { mayGrant, needsStarter } from "./approval.ts";
import type { Authority, Card, Choice } from "./kind.ts";

/** Longer arguments are attached as a file. */
const INLINE_ARGUMENTS = 6000;
const EVENT_CHARS = 600;
const SUBTASK_CHARS = 80;
const MOST_TAGGED = 20;
const LEAK = "This thread holds a private result, and this could carry it out. Check what it sends.";
const DENY: Choice = { choice: "deny", label: "Deny", style: "danger" };

type Session = Pick<ThreadSession, "scope" | "oneByOne" | "history">;

/** JSON in which nothing is invisible, and nothing can turn the text around or end the code block. */
const exactly = (args: unknown): string =>
  spellOut(JSON.stringify(args, null, 2), /[\p{Cf}\p{Zl}\p{Zp}\x7f-\x9f]|`(?=``)/gu);

const pending = ({ call, tool: { id, policy, alwaysAsks, grant, aliases } }: Asked): PendingCall => ({
  callId: call.id,
  tool: { id, policy, alwaysAsks, grant, aliases },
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
  const decidersOf = (asked: Asked): string =>
    JSON.stringify([ruleOf(asked).approvers?.toSorted() ?? [], ruleOf(asked).selfApprove !== false, isPersonal(asked)]);
  const alone = session.oneByOne.includes(first.call.id);
  const others = alone ? [] : later.filter((asked) => decidersOf(asked) === decidersOf(first));
  const [calls, rule, personal] = [[first, ...others], ruleOf(first), isPersonal(first)];

  const { who, notify } = await deciders(rule, personal, authority);
  const { shown, file } = showCalls(calls, session);
  const text = [
    `May I run ${others.length ? `these ${calls.length} calls` : code(first.tool.id)}? ${who}`,
    calls.some(({ mayLeak }) => mayLeak) && LEAK,
    subtaskOf(session),
    eventOf(authority, trigger),
    ...shown,
  ];
  const grantable = calls.every(
    (asked) => asked.tool.id === first.tool.id && mayGrant(authority, ruleOf(asked), asked.tool),
  );
  const choices: (Choice | false)[] = [
    { choice: "approve", label: others.length ? "Approve all" : "Approve", style: "primary" },
    others.length > 0 && { choice: "each", label: "One by one" },
    grantable && { choice: "grant", label: "Allow in this thread" },
    DENY,
  ];
  const starter = authority.task.starter ? [authority.task.starter.id] : [];
  const reminder = { at: Date.now() + LIMITS.reminderMs, notify: notify.length ? notify : starter };
  const lapsesAt = Date.now() + LIMITS.approvalMs;
  return {
    wait: { kind: "approval", ...pending(first), others: others.map(pending), personal, reminder, lapsesAt },
    text: text.filter(Boolean).join("\n\n"),
    file,
    notify,
    names: authority.task.starter,
    choices: choices.filter((choice) => choice !== false),
  };
}

function showCalls(
  calls: Asked[],
  session: Session,
): { shown: (string | false | undefined)[]; file?: Card<unknown>["file"] } {
  const several = calls.length > 1;
  const whole = exactly(
    several ? calls.map(({ tool, call }) => ({ tool: tool.id, args: call.args })) : calls[0]?.call.args,
  );
  const attached = whole.length > INLINE_ARGUMENTS;
  const chars = attached ? Math.min(1000, INLINE_ARGUMENTS / calls.length) : whole.length;
  const shown = [
    attached && "The arguments are long. They begin as follows, and `arguments.json` above has them whole.",
    ...calls.flatMap(({ tool, call, preview }, n) => [
      several && `**${n + 1}.** ${code(tool.id)}`,
      repeatNote(session, call),
      preview && closeFences(preview),
      fenced(clip(exactly(call.args), chars), "json"),
    ]),
  ];
  return { shown, file: attached ? { name: "arguments.json", data: Buffer.from(whole) } : undefined };
}

function repeatNote({ history }: Session, call: Asked["call"]): string | undefined {
  const outcome = earlierWrite(history, call);
  if (!outcome) return undefined;
  const result = outcome === "ok" ? "it succeeded" : "it may have taken effect";
  return `**This task has already made this same call, and ${result}.** Approving it runs it again.`;
}

/** What started an unattended task, since whoever decides did not ask for it. */
/** Several sub-tasks may ask at once, so each card says which one does. */
function subtaskOf({ history }: Session): string | undefined {
  const requests = history.flatMap((entry) =>
    entry.kind === "summary" ? entry.requests : entry.kind === "message" ? entry : [],
  );
  const request = requests.find(({ delegated }) => delegated);
  return request && `It is for the sub-task ${code(clip(oneLine(request.text), SUBTASK_CHARS))}.`;
}

function eventOf({ task }: Authority, trigger?: MessageEntry): string | undefined {
  if (!task.source) return undefined;
  const event = trigger && (trigger.quotes?.[0]?.text ?? trigger.text);
  return `${code(task.source)} started this task${event ? `, with:\n\n${fenced(clip(event, EVENT_CHARS))}` : "."}`;
}

/** Listed approvers are notified, as are the admins when nobody is watching. */
async function deciders(
  { approvers = [], selfApprove }: ToolRule,
  personal: boolean,
  { task, access, place, platform }: Authority,
): Promise<{ who: string; notify: string[] }> {
  const starter = task.starter && shownName(task.starter.name);
  if (personal) return { who: `It uses the sign-in of ${starter}, who must approve it.`, notify: [] };

  const second = selfApprove === false;
  const listed = approvers.length ? approvers : task.source || second ? access.admins : [];
  const unbarred = place.direct ? [] : listed.filter((id) => !second || !task.speakers.includes(id));
  // An id that is no person's is a role's or a group's.
  async function tagged(id: string): Promise<string> {
    const person = await platform?.person?.(place, id).catch(() => undefined);
    return !platform?.person || (person && person.standing !== "outsider") ? id : `&${id}`;
  }
  const notify = await Promise.all(unbarred.slice(0, MOST_TAGGED).map(tagged));
  const tags = notify.length ? `: ${notify.map(tagOf).join(", ")}` : ".";
  if (second) return { who: `A second person must approve it${tags}`, notify };
  if (approvers.length) return { who: `One of its approvers must approve it${tags}`, notify };
  const owners = [starter, access.admins.length && !place.direct && "an admin"].filter(Boolean).join(" or ");
  return { who: `It is for ${owners || "anyone here"} to decide${tags}`, notify };
}
