// Describes an open wait, with who can settle it.
import { ruleFor } from "../../../agent/rules.ts";
import type { Settings } from "../../../config/settings.ts";
import type { OpenWait } from "../../../port/admin.ts";
import type { WaitingTask } from "../../../store/reports/waits.ts";
import { rulesAt } from "../../agents.ts";

/** By the rules in force, as a press of the button would be judged. */
function settlersOf(settings: Settings, { task, wait }: WaitingTask): { ids: string[]; needsSecondPerson?: true } {
  const { place, person, source, agent } = task;
  const { admins } = settings.access;
  const starter = person && person !== source ? [person] : [];
  const owners = place.direct ? starter : [...starter, ...admins];

  if (wait.kind === "sign-in") return { ids: wait.shared ? admins : starter };
  if (wait.kind === "form") return { ids: owners };
  if (wait.kind !== "approval") return { ids: place.direct ? starter : [] };
  if (wait.personal) return { ids: starter };
  const { approvers = [], selfApprove } = ruleFor(rulesAt(settings, place, agent), wait.tool, wait.args ?? {});
  const ids = approvers.length ? approvers : owners;
  return selfApprove === false ? { ids: ids.filter((id) => id !== person), needsSecondPerson: true } : { ids };
}

export function toOpenWait(settings: Settings, waiting: WaitingTask): OpenWait {
  const { task, wait, at } = waiting;
  const { ids, needsSecondPerson = false } = settlersOf(settings, waiting);
  const approval =
    wait.kind === "approval"
      ? { tool: wait.tool.id, otherCalls: wait.others?.length ?? 0, lapsesAt: wait.lapsesAt }
      : undefined;
  return { task, kind: wait.kind, at, text: wait.shown, approval, settlers: [...new Set(ids)], needsSecondPerson };
}
