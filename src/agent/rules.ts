import { asPattern } from "../util/text.ts";

export type Policy = "allow" | "ask" | "deny";

export interface ToolRule {
  /** `SERVER/TOOL`, where `*` stands for any text. */
  match: string;
  policy: Policy;
  /** The arguments for which it holds, by dotted path. */
  when?: Record<string, unknown>;
  /** It is tried before any channel's or agent's, and no grant covers it. */
  locked?: boolean;
  /** The tool's results are private, or the tool can carry data out. */
  private?: boolean;
  outward?: boolean;
  /** In the bot: who may approve. By default the task's starter and the admins. */
  approvers?: string[];
  /** In the bot: false bars everyone who addressed it in the task from approving. */
  selfApprove?: boolean;
}

/** What rules need to know of a tool. */
export interface Ruled {
  id: string;
  policy: Policy;
  alwaysAsks?: boolean;
}

/** `*` stands for any text. Letter case is ignored, so that a rule cannot miss its tool by a capital. */
export function matches(pattern: string, id: string): boolean {
  const [first, ...rest] = pattern.split(/\*+/).map(asPattern);
  // A lookahead is never tried again, so several stars cannot multiply the work.
  const parts = rest.map((part, n) => (n < rest.length - 1 ? `(?=(.*?${part}))\\${n + 1}` : `.*${part}`));
  return new RegExp(`^${first}${parts.join("")}$`, "is").test(id);
}

/** The first rule that matches, else the tool's own policy. */
export function ruleFor(rules: readonly ToolRule[], tool: Ruled, _args?: Record<string, unknown>): ToolRule {
  // "Allow everything" is not meant to include what is denied as dangerous: that takes a rule that names it.
  const applies = ({ match }: ToolRule): boolean => tool.policy !== "deny" || !/(^|\/)\*+$/.test(match);
  const rule = rules.find((one) => applies(one) && matches(one.match, tool.id));
  const { policy } = rule ?? tool;
  return { match: tool.id, ...rule, policy: policy === "allow" && tool.alwaysAsks ? "ask" : policy };
}

/** For what has no effect of its own and so never asks, such as a question or a server's prompt. */
export const isDenied = (rules: readonly ToolRule[], id: string): boolean =>
  ruleFor(rules, { id, policy: "allow" }).policy === "deny";
