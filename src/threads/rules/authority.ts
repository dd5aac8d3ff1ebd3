import type { Tool } from "../../agent/toolbox.ts";
import type { Person, Place } from "../../bot/chat.ts";
import type { Platform } from "../../bot/platform.ts";
import { isListed, type Settings, type ToolRule } from "../../config/settings.ts";
import type { Task, WaitReason } from "../../store/records.ts";
import { ruleFor, rulesAt } from "./channel.ts";

/** What a decision is about. Everyone who is asked about here is admitted already. */
export interface Matter {
  settings: Settings;
  place: Place;
  task: Task;
}

/** Whoever sits at the terminal owns the settings. */
export const isAdmin = ({ access }: Settings, person: Person, place?: Place): boolean =>
  place?.platform === "terminal" || isListed(access.admins, person);

const isStarter = ({ task }: Matter, person: Person): boolean => task.starter?.id === person.id;

/** The starter and the admins. Empty, meaning anyone, for a task that has no starter while there are no admins. */
const ownersOf = ({ task, settings }: Matter): string[] => [
  ...(task.starter ? [task.starter.id] : []),
  ...settings.access.admins,
];

const approversOf = (matter: Matter, rule: ToolRule): string[] =>
  rule.approvers?.length ? rule.approvers : ownersOf(matter);

const isAmong = (list: string[], person: Person): boolean => !list.length || isListed(list, person);

const isBarred = ({ task }: Matter, rule: ToolRule, id: string): boolean =>
  rule.selfApprove === false && task.speakers.includes(id);

export const mayApprove = (matter: Matter, rule: ToolRule, person: Person): boolean =>
  isAmong(approversOf(matter, rule), person) && !isBarred(matter, rule, person.id);

/** A role or a group may always hold someone who has not spoken. Nobody else can see into a DM. */
export async function anyoneMayApprove(matter: Matter, rule: ToolRule, platform: Platform): Promise<boolean> {
  const { settings, place, task } = matter;
  const { users, channels } = settings.access;
  if (place.direct && task.starter) return mayApprove(matter, rule, task.starter);
  if (!task.starter && channels.length && !channels.includes(place.channel)) return false;

  async function isAdmitted(id: string): Promise<boolean> {
    if (!users.length || users.includes(id) || id === task.starter?.id) return true;
    const person = await platform.person(place, id).catch(() => undefined);
    return person?.standing !== "member" || isListed(users, person);
  }
  const approvers = approversOf(matter, rule);
  const free = approvers.filter((id) => !isBarred(matter, rule, id));
  return !approvers.length || (await Promise.all(free.map(isAdmitted))).includes(true);
}

/** Whether **Allow in this thread** is on offer. */
export const mayGrant = ({ task }: Matter, rule: ToolRule, tool: Pick<Tool, "alwaysAsks">): boolean =>
  !rule.approvers?.length && rule.selfApprove !== false && !task.source && !tool.alwaysAsks;

/** Why this person may not settle the wait in this way, in words for them. */
export function objectionTo(matter: Matter, wait: WaitReason, person: Person, choice: string): string | undefined {
  const owners = "Only the person who started this task, or an admin, can answer this.";
  switch (wait.kind) {
    case "approval":
      return objectionToDecision(matter, wait, person, choice);
    case "form":
      return isAmong(ownersOf(matter), person) ? undefined : owners;
    case "sign-in":
      if (choice === "cancel") return isAmong(ownersOf(matter), person) ? undefined : owners;
      if (wait.shared)
        return isAdmin(matter.settings, person, matter.place) ? undefined : "Only an admin can sign in for the team.";
      return isStarter(matter, person) ? undefined : "This sign-in is for the person who started the task.";
    default:
      return undefined;
  }
}

function objectionToDecision(
  matter: Matter,
  wait: WaitReason & { kind: "approval" },
  person: Person,
  choice: string,
): string | undefined {
  const rule = ruleFor(rulesAt(matter.settings, matter.place), wait.tool);
  if (choice === "deny" && (isStarter(matter, person) || isAmong(approversOf(matter, rule), person))) return undefined;
  if (wait.personal) {
    return isStarter(matter, person)
      ? undefined
      : "This call uses the sign-in of the person who started the task, so only they can approve it.";
  }
  if (choice === "grant" && !mayGrant(matter, rule, wait.tool))
    return "The rules now ask for each call to be approved.";
  if (mayApprove(matter, rule, person)) return undefined;
  if (isBarred(matter, rule, person.id))
    return "This needs a second person: someone who has not addressed me in this task.";
  return rule.approvers?.length
    ? "You are not one of this tool's approvers."
    : "Only the person who started this task, or an admin, can decide this.";
}
