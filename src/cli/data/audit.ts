import { matches } from "../../agent/rules.ts";
import { storeSettingsIn } from "../../config/index.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { amount } from "../../lib/money.ts";
import { clip } from "../../lib/text.ts";
import { type AuditEvent, auditTrail } from "../../store/audit.ts";
import { csv, type Format, jsonLines, print, table } from "./output.ts";
import { findThread, withStore } from "./store.ts";
import { parseTime } from "./time.ts";
import { transcript } from "./transcript.ts";

type Options = { format: Format } & Partial<
  Record<"since" | "until" | "person" | "channel" | "tool" | "thread", string>
>;
type Listed = Omit<AuditEvent, "at"> & { time: string };

const SHORT = { name: 24, tool: 60, detail: 100 };

export async function audit(folder: string | undefined, options: Options): Promise<void> {
  const since = options.since === undefined ? undefined : parseTime("since", options.since);
  const until = options.until === undefined ? undefined : parseTime("until", options.until);
  if (since !== undefined && until !== undefined && since >= until) {
    throw new ThreadlingError("time", "--since is not before --until.", "Swap them.");
  }
  // A name would match no event, and an empty trail would read as "nothing happened".
  const named = (["channel", "person"] as const).find((option) => /^\s*[#@<]/.test(options[option] ?? ""));
  if (named) {
    const remedy = "`threadling audit` alone shows the ids.";
    throw new ThreadlingError("usage", `--${named} takes an id, not a name.`, remedy);
  }
  await withStore(storeSettingsIn(folder), async ({ db }) => {
    const { format, thread, channel } = options;
    if (thread !== undefined) return print(transcript(db, (await findThread(db, thread.trim())).id, format));
    await print(FORMATS[format](matching(auditTrail(db, { since, until, channel: channel?.trim() }), options)));
  });
}

async function* matching(events: AsyncIterable<AuditEvent>, options: Options): AsyncGenerator<Listed> {
  const wanted = options.person?.trim().toLowerCase();
  const isWanted = ({ person = "" }: { person?: string }): boolean =>
    [person, person.slice(person.indexOf(":") + 1)].some((id) => id.toLowerCase() === wanted);
  const tool = options.tool?.trim();
  for await (const { at, ...event } of events) {
    if (wanted !== undefined && !isWanted(event) && !event.decisions?.some(isWanted)) continue;
    if (tool === undefined || (event.tool && isTool(tool, event.tool)))
      yield { time: new Date(at).toISOString(), ...event };
  }
}

/**
 * Matches a tool by a rule's pattern, by its name in a thread (`ops__deploy`), or by a server's or tool's name alone.
 */
function isTool(typed: string, id: string): boolean {
  const pattern = typed.includes("/") ? typed : typed.replace("__", "/");
  return (pattern.includes("/") ? [pattern] : [`${pattern}/*`, `*/${pattern}`]).some((one) => matches(one, id));
}

const who = ({ person, name }: Pick<Listed, "person" | "name">): string | undefined =>
  name ? `${clip(name, SHORT.name)} (${person})` : person;

const deciders = ({ decisions = [] }: Listed, approved: boolean): string =>
  decisions
    .filter((decision) => decision.approved === approved)
    .map(who)
    .join(", ");

const costOf = <T>({ cost }: Listed, shown: (cost: number) => T): T | "unknown" | undefined =>
  cost === null ? "unknown" : cost === undefined ? undefined : shown(cost);

const FORMATS: Record<Format, (events: AsyncIterable<Listed>) => AsyncIterable<string>> = {
  json: jsonLines,
  csv: (events) =>
    csv(
      "time thread task event person name tool arguments approved_by denied_by outcome tokens text cost".split(" "),
      events,
      (one) => [
        one.time,
        one.thread,
        one.task,
        one.event,
        one.person,
        one.name,
        one.tool,
        JSON.stringify(one.arguments),
        deciders(one, true),
        deciders(one, false),
        one.outcome,
        one.tokens,
        one.text,
        costOf(one, (cost) => Number(cost.toFixed(10))),
      ],
    ),
  table: (events) =>
    table(
      ["time (UTC)", "thread", "person", "event", "outcome", "decided by", "tokens", "cost", "detail"],
      events,
      (one) => [
        one.time.slice(0, 19).replace("T", " "),
        one.thread,
        who(one),
        `${one.subtask ? "↳ " : ""}${clip(one.tool ?? one.event, SHORT.tool)}`,
        one.outcome,
        one.decisions?.map(who).join(", "),
        one.tokens,
        costOf(one, amount),
        clip(one.text ?? JSON.stringify(one.arguments) ?? "", SHORT.detail),
      ],
    ),
};
