import type { Verdict } from "../../agent/agent.ts";
import type { Call } from "../../agent/model.ts";
import { openStep } from "../../agent/steps.ts";
import type { Tool } from "../../agent/toolbox.ts";
import { serverOf } from "../../agent/toolbox.ts";
import type { Person } from "../../bot/chat.ts";
import type { ToolRule } from "../../config/settings.ts";
import type { Task } from "../../store/records.ts";
import { explain } from "../../util/errors.ts";
import { code } from "../../util/text.ts";
import { anyoneMayApprove, type Matter, mayApprove, mayGrant } from "../rules/authority.ts";
import { ruleFor } from "../rules/channel.ts";
import type { Run } from "../run/run.ts";
import { wasRestarted } from "./instances.ts";

export const matterOf = (run: Run, task: Task): Matter => ({ settings: run.bot.settings, place: run.place, task });

/** Whether a call may run now. Approvals are weighed against the rules of this moment, not those they were given under. */
export async function gate(run: Run, task: Task, call: Call, tool: Tool): Promise<Verdict> {
  if (wasRestarted(run, tool)) {
    const note = `The ${code(serverOf(tool))} server was restarted, so I withdrew its pending calls.`;
    return { kind: "withdraw", why: `the ${serverOf(tool)} server was restarted.`, note };
  }

  const matter = matterOf(run, task);
  const rule = ruleFor(run.rules, tool);
  const approvers = approversOf(run, call);
  const starter = task.starter?.id;
  const personal =
    tool.personal === true &&
    starter !== undefined &&
    run.scope.steered === true &&
    !approvers.some(({ id }) => id === starter);
  const unapproved =
    rule.policy === "ask" &&
    !isGranted(run, matter, rule, tool) &&
    !approvers.some((by) => mayApprove(matter, rule, by));

  if (unapproved && !(await anyoneMayApprove(matter, rule, run.platform))) {
    const note = `Nobody can approve ${code(tool.id)} here: no approver or admin is both admitted and allowed by its rule. An admin can name more in agent.json.`;
    return { kind: "withdraw", why: "nobody here may approve it. Do not try it again.", note };
  }
  if (!personal && !unapproved) return { kind: "run" };
  try {
    return { kind: "approval", call, tool, personal, preview: await tool.preview?.(call.args, run.scope) };
  } catch (error) {
    return { kind: "refuse", why: explain(error) };
  }
}

const approversOf = (run: Run, call: Call): Person[] =>
  (openStep(run.history)?.after ?? []).flatMap((entry) =>
    entry.kind === "decision" && entry.callId === call.id && entry.approved ? [entry.by] : [],
  );

const isGranted = (run: Run, matter: Matter, rule: ToolRule, tool: Tool): boolean =>
  mayGrant(matter, rule, tool) &&
  (run.state.grants ?? []).some(
    ({ pattern, person, until }) =>
      person === matter.task.starter?.id && until > Date.now() && pattern === (tool.grant ?? tool.id),
  );
