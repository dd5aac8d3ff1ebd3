// The `wait` tool: pauses for a time, or polls a read-only tool without making model requests.

import { z } from "zod";
import { idFrom } from "../../lib/ids.ts";
import { joined, type Phrase } from "../../lib/language.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import { localTime, spelledDuration } from "../../lib/time.ts";
import { WAITING_GROUP, waitSeconds } from "../../lib/waiting.ts";
import { type Plugin, type ToolContext, type ToolResult, tool, toolResult } from "../../port/index.ts";
import { WAITING } from "./phrases.ts";
import { TITLES } from "./title-phrases.ts";

/** Each gap between checks is an eighth longer than the last, so a change is seen within an eighth of the time waited. */
const GAP = { firstMs: 2 * SECOND, growth: 1.125, longestMs: 5 * MINUTE };
/** The wait ends after this many consecutive failed checks. Fewer count as a temporary fault. */
const MOST_FAILURES = 6;

const checkSchema = z.object({
  tool: z.string().describe("A read-only tool"),
  args: z.record(z.string(), z.unknown()).default({}),
  until: z.array(z.string()).optional().describe("Texts that end the wait. Without any, a change ends it"),
  mayFail: z.boolean().optional().describe("Keep waiting while it fails, as for a site that is down"),
});
type Check = z.output<typeof checkSchema>;

interface State {
  checks: number;
  failures: number;
  /** A digest of the first result. Absent if the first check failed. */
  first?: string;
  /** The checked tool's title, kept for when its server is down. */
  title?: string;
}

/** A small model fills in every argument, and names this tool itself when it has nothing to check. */
const isReal = (check: Check | undefined): check is Check => Boolean(check?.tool) && check?.tool !== "wait";

const wantedIn = ({ until = [] }: Check): string[] => until.filter((text) => text.trim());

/** Why a check's result ends the wait, if it does. */
function reasonIn(check: Check, { outcome, text }: ToolResult, state: State): string | undefined {
  const wanted = wantedIn(check);
  const found = wanted.find((one) => text.toLowerCase().includes(one.toLowerCase()));
  if (outcome !== "ok") {
    if (state.failures < MOST_FAILURES || (check.mayFail && !found)) return undefined;
    const remedy = "Correct its arguments, or set check.mayFail if you are waiting for this error to end.";
    return `The check failed ${state.failures} times in a row.${found ? "" : ` ${remedy}`}`;
  }
  if (wanted.length) return found && `The result now holds ${JSON.stringify(found)}.`;
  return idFrom(text) === state.first ? undefined : "The result has changed.";
}

function labelOf(check: Check, { failures, title }: State): Phrase {
  const tool = WAITING.quoted({ text: title ?? check.tool });
  const wanted = wantedIn(check).map((text) => WAITING.quoted({ text: clip(text, 40) }));
  const label = wanted.length
    ? WAITING.toSay({ tool, texts: joined(wanted, WAITING.or()) })
    : WAITING.toChange({ tool });
  return failures ? WAITING.lastFailed({ label }) : label;
}

/** The result includes the current time, since the model cannot otherwise tell how long it waited. */
function finish(reason: string, { person }: ToolContext, last?: ToolResult): object {
  const result = last ? `\nThe last result:\n${last.text}` : "";
  const text = `${reason} It is now ${localTime(Date.now(), person.timezone)}.${result}`;
  return toolResult({ text, unchanged: true });
}

/** Runs the check once, under the current rules, and then finishes or pauses again. A refused call ends the wait. */
async function look(
  check: Check,
  context: ToolContext,
  given: { last?: State; until?: number; ending?: string },
): Promise<object> {
  const { last, until, ending } = given;
  const result = await context.callTool(check.tool, check.args);
  const works = result.outcome === "ok";
  const state: State = {
    checks: (last?.checks ?? 0) + 1,
    failures: works ? 0 : (last?.failures ?? 0) + 1,
    first: last ? last.first : works ? idFrom(result.text) : undefined,
    title: result.title ?? last?.title,
  };
  const reason = reasonIn(check, result, state) ?? ending;
  if (reason) return finish(reason, context, result);
  const checkAt = Date.now() + Math.min(GAP.firstMs * GAP.growth ** (state.checks - 1), GAP.longestMs);
  return context.pause({ label: labelOf(check, state), until, checkAt, state, endsOnRequest: true });
}

const wait = tool({
  name: "wait",
  title: TITLES.wait(),
  description:
    "Wait, then go on with this task. With check, that tool is repeated until it is ready, such as a build that finishes.",
  parameters: z.object({
    seconds: waitSeconds.describe("The longest wait"),
    check: checkSchema.optional(),
  }),
  group: WAITING_GROUP,
  policy: "allow",
  trusted: true,
  pauses: true,
  run({ seconds, check }, context) {
    const until = Date.now() + seconds * SECOND;
    if (isReal(check)) return look(check, context, { until });
    return context.pause({ label: spelledDuration(seconds * SECOND), until, endsOnRequest: true });
  },
  wake({ check }, context, { why, state }) {
    const timeUp = isReal(check) ? "The time ran out before the result was as wanted." : "The wait is over.";
    const ending =
      why === "request"
        ? "A new message ended the wait early. Read it, and wait again if that is still needed."
        : timeUp;
    if (!isReal(check)) return finish(ending, context);
    return look(check, context, { last: state as State, ending: why === "check" ? undefined : ending });
  },
});

export default { name: "wait", tools: [wait] } satisfies Plugin;
