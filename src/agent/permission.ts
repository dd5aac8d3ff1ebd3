// Decides whether a call may run, from the rules, the conversation's sources and the call's approvals.
import type { Text } from "../lib/language.ts";
import { code } from "../lib/text.ts";
import { loadConversation } from "./conversation.ts";
import { sendsPrivateFile } from "./file-use.ts";
import type { JsonObject } from "./model.ts";
import { wasRestarted } from "./restarts.ts";
import { marksOf, type Ruled, ruleFor, type ToolRule, valuesInRules } from "./rules.ts";
import { RUN } from "./run-phrases.ts";
import type { Person } from "./scope.ts";
import type { Session } from "./session.ts";
import { holdsPrivate } from "./sources.ts";
import { serverOf, type Tool } from "./tool.ts";

/** An object withdraws the call, and the step's later calls with it. `why` is for the model, and `note` for people. */
type Verdict = "run" | "ask" | { why: string; note: Text; refused?: "deny" };

/** Decides on a call that no rule denies. `approvedBy` holds those who have approved this very call. */
export type Gate = (tool: Tool, rule: ToolRule, approvedBy: Person[]) => Verdict | Promise<Verdict>;

export interface Judgement {
  /** With the `policy`, `alwaysAsks` and `aliases` that hold for this call. */
  tool: Tool & Ruled;
  verdict: Verdict;
  /** The call can send data outside the team, according to its tool or a rule. */
  outward: boolean;
  /** The call is outward, and the conversation holds something private. */
  mayLeak: boolean;
  /** The call runs only because the task's starter chose **Allow in this thread**. */
  granted?: true;
}

const defaultGate: Gate = (_tool, rule, approvedBy) => (rule.policy === "allow" || approvedBy.length ? "run" : "ask");

const isClosedPlace = async (session: Session): Promise<boolean> =>
  Boolean(session.scope.place.direct || (await session.isPlacePrivate?.()));

export async function judge(
  rules: readonly ToolRule[],
  session: Session,
  /** `approvedBeforePrivate`: the approvals were given before the conversation held a private result. */
  call: { tool: Tool; args: JsonObject; approvedBy: Person[]; approvedBeforePrivate?: boolean },
  gate = defaultGate,
): Promise<Judgement> {
  const { args } = call;
  const policy = (await call.tool.policyFor?.(args, await loadConversation(session))) ?? call.tool.policy;
  const wanted = valuesInRules(rules, call.tool);
  const aliases = wanted.length ? await call.tool.aliasesOf?.(args, session.scope, wanted) : undefined;
  const byDefault = call.tool.outward || (call.tool.writesShared && (await isClosedPlace(session)));
  const { outward } = marksOf(rules, { ...call.tool, aliases, outward: byDefault }, args);
  const mayLeak = outward && ((await holdsPrivate(session)) || (await sendsPrivateFile(session, call.tool, args)));
  const approvedBy =
    mayLeak && call.approvedBeforePrivate && !(await session.isPlacePrivate?.()) ? [] : call.approvedBy;
  const tool = { ...call.tool, policy, aliases, alwaysAsks: call.tool.alwaysAsks || mayLeak };
  const rule = ruleFor(rules, tool, args);

  async function decide(): Promise<Verdict> {
    if (wasRestarted(session, tool)) {
      const note = RUN.serverRestarted({ server: code(serverOf(tool)) });
      return { why: `the ${serverOf(tool)} server was restarted.`, note };
    }
    if (rule.policy !== "deny") return gate(tool, rule, approvedBy);
    const what = rule.when ? " with these arguments" : "";
    const note = (rule.when ? RUN.deniedArguments : RUN.denied)({ tool: code(tool.id) });
    return { why: `a rule denies it${what}.`, note, refused: "deny" };
  }
  const verdict = await decide();
  const granted = verdict === "run" && rule.policy === "ask" && !approvedBy.length;
  return { tool, outward, mayLeak, verdict, ...(granted && { granted }) };
}
