// `tool()`: a plain function becomes a tool, with checked arguments and a time limit.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { FromSchema, JSONSchema } from "json-schema-to-ts";
import { explain, ThreadlingError } from "../lib/errors.ts";
import type { Text } from "../lib/language.ts";
import { DAY, LIMITS, MB, SECOND } from "../lib/limits.ts";
import { unlessAborted } from "../lib/time.ts";
import type { Aliases } from "../lib/when.ts";
import { Deadline } from "./deadline.ts";
import type { JsonObject } from "./model.ts";
import type { Waking } from "./paused.ts";
import type { Policy } from "./rules.ts";
import { describeIssues, type Parser, parserOf } from "./schema.ts";
import type { Scope } from "./scope.ts";
import type { Tool, ToolContext, ToolResult } from "./tool.ts";

/** The arguments of `run`. The compiler infers them from a JSON Schema only if it is written inline or `as const`. */
type Arguments<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Schema extends JSONSchema & { type: "object" }
    ? FromSchema<Schema>
    : JsonObject;

/** The options that become members of the `Tool` as they are. */
type PassedOptions = Pick<
  Tool,
  | "title"
  | "mainArgument"
  | "quiet"
  | "pauses"
  | "cancel"
  | "outward"
  | "trusted"
  | "asksIfTainted"
  | "alwaysAsks"
  | "adminApproves"
  | "group"
  | "alwaysInView"
  | "rareArguments"
  | "policyFor"
  | "isOffered"
  | "pin"
>;

interface ToolOptions<Schema> extends PassedOptions {
  /** What the model calls it: up to 64 letters, digits, `_` and `-`. In rules it is `local/NAME`. */
  name: string;
  /** Tells the model what it does, and when to use it. */
  description: string;
  /** A zod object or a JSON Schema. Without one, the tool takes no arguments. */
  parameters?: Schema;
  /** It changes nothing, so it runs without approval, beside other such calls, and again after a crash. */
  readOnly?: boolean;
  /** Applies when no rule matches. By default `allow` for a read-only tool, else `ask`. */
  policy?: Policy;
  /** How long it may go without ending or reporting progress. Default 300. */
  timeoutSeconds?: number;
  /** Markdown for the approval card, beside the arguments. If it throws, the call fails and nobody is asked. */
  preview?(args: Arguments<Schema>, scope: Scope): Text | undefined | Promise<Text | undefined>;
  /** Looks up what a call's arguments stand for, so that no spelling gets past a rule. See `Tool.aliasesOf`. */
  aliasesOf?(args: Arguments<Schema>, scope: Scope, wanted: string[]): Promise<Aliases>;
  /** Gives text, a JSON value or a `toolResult`. What it throws reaches the model as a failed result. */
  run(args: Arguments<Schema>, context: ToolContext): unknown;
  /** Called for a paused call. It returns the same values as `run`. See `Tool.wake`. */
  wake?(args: Arguments<Schema>, context: ToolContext, waking: Waking): unknown;
}

const isAbsentOr = (value: unknown, fits: boolean): boolean => value === undefined || fits;

/** Whether an option's value fits, and the remedy. */
type OptionCheck = [(value: unknown) => boolean, string];

const FLAG: OptionCheck = [(flag) => isAbsentOr(flag, typeof flag === "boolean"), "Give true or false."];
const HOOK: OptionCheck = [(hook) => isAbsentOr(hook, typeof hook === "function"), "Give a function."];

const CHECKS: Record<keyof ToolOptions<object>, OptionCheck> = {
  name: [
    (name) => typeof name === "string" && /^[\w-]{1,64}$/.test(name) && !name.includes("__"),
    "Give up to 64 letters, digits, _ and -. Two _ in a row are kept for MCP servers' tools.",
  ],
  description: [(text) => typeof text === "string" && text.trim() !== "", "Say in a sentence what the tool does."],
  title: [
    (title) => isAbsentOr(title, typeof title === "string" || typeof Object(title).in === "function"),
    'Give a few words, such as "Deploy a build".',
  ],
  mainArgument: [(name) => isAbsentOr(name, typeof name === "string"), "Give an argument's name."],
  quiet: FLAG,
  parameters: [(schema) => isAbsentOr(schema, Object(schema) === schema), "Give a z.object({…}) or a JSON Schema."],
  readOnly: FLAG,
  policy: [(policy) => isAbsentOr(policy, /^(allow|ask|deny)$/.test(`${policy}`)), 'Give "allow", "ask" or "deny".'],
  timeoutSeconds: [
    (seconds) => isAbsentOr(seconds, typeof seconds === "number" && seconds > 0 && seconds <= DAY / SECOND),
    "Give a number of seconds, up to a day's.",
  ],
  run: [(run) => typeof run === "function", "Give the function that does the work."],
  outward: FLAG,
  trusted: FLAG,
  asksIfTainted: FLAG,
  alwaysAsks: FLAG,
  adminApproves: FLAG,
  group: [
    (group) => isAbsentOr(group, typeof Object(group).name === "string" && typeof Object(group).summary === "string"),
    "Give { name, summary }.",
  ],
  alwaysInView: FLAG,
  rareArguments: [(names) => isAbsentOr(names, Array.isArray(names)), "Give a list of the arguments' names."],
  preview: HOOK,
  policyFor: HOOK,
  aliasesOf: HOOK,
  isOffered: HOOK,
  pin: HOOK,
  pauses: FLAG,
  wake: HOOK,
  cancel: HOOK,
};

/** A registered symbol, since a plug-in may have its own copy of this package. */
const RESULT = Symbol.for("threadling.toolResult");

/** Return this from `run` to give a result more than its text: an outcome, files, or a mark such as `private`. */
export const toolResult = (result: Pick<ToolResult, "text"> & Partial<ToolResult>): object => ({
  [RESULT]: { outcome: "ok", ...result },
});

/** Defines a tool, for `new Agent({ tools })`, `startBot({ tools })`, a plug-in or a file in `tools/`. */
export function tool<const Schema extends object = { type: "object" }>(options: ToolOptions<Schema>): Tool {
  checkOptions({ ...options });
  const { name, parameters, readOnly = false, timeoutSeconds: _, preview, aliasesOf, run, wake, ...rest } = options;
  const parser = parserFor(name, parameters ?? { type: "object", properties: {} });

  async function parse(args: JsonObject): Promise<Arguments<Schema>> {
    // A copy, since the history holds the original.
    const parsed = await parser.parse(structuredClone(args));
    if (parsed.issues) throw new Error(`The arguments do not fit: ${describeIssues(parsed.issues)}.`);
    return parsed.value as Arguments<Schema>;
  }

  return {
    ...rest,
    id: `local/${name}`,
    name,
    parameters: parser.jsonSchema,
    readOnly,
    policy: options.policy ?? (readOnly ? "allow" : "ask"),
    async preview(args, scope) {
      // Parsed even without a preview, so that nobody is asked to approve a call that could not run.
      const parsed = await parse(args);
      return preview?.(parsed, scope);
    },
    aliasesOf: aliasesOf && (async (args, scope, wanted) => aliasesOf(await parse(args), scope, wanted)),
    run: (args, context) => runInTime(async (timed) => run.call(options, await parse(args), timed), context, options),
    wake:
      wake &&
      ((args, context, waking) =>
        runInTime(async (timed) => wake.call(options, await parse(args), timed, waking), context, options)),
  };
}

export const isTool = (value: unknown): value is Tool =>
  typeof (value as Tool | undefined)?.id === "string" && typeof (value as Tool).run === "function";

function checkOptions(options: JsonObject): void {
  const subject = typeof options.name === "string" ? `The tool ${JSON.stringify(options.name)}` : "A tool";
  const unknown = Object.keys(options).find((key) => !Object.hasOwn(CHECKS, key));
  if (unknown) {
    const remedy = `The options are ${Object.keys(CHECKS).join(", ")}.`;
    throw new ThreadlingError("options", `${subject} has an unknown option, ${unknown}.`, remedy);
  }
  for (const [key, [fits, remedy]] of Object.entries(CHECKS)) {
    const what = options[key] === undefined ? "no" : "a wrong";
    if (!fits(options[key])) throw new ThreadlingError("options", `${subject} has ${what} ${key}.`, remedy);
  }
}

function parserFor(name: string, schema: object): Parser {
  try {
    const parser = parserOf(schema);
    if (parser.jsonSchema.type !== "object") throw new Error("they do not describe an object");
    return parser;
  } catch (error) {
    const message = `The parameters of the tool "${name}" cannot be used: ${explain(error)}.`;
    throw new ThreadlingError("options", message, 'Give a z.object({…}) of zod 4, or a JSON Schema of type "object".');
  }
}

/** Never throws: a tool that has done its work must not be reported as failed, or the model would repeat it. */
function textOf(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  try {
    return JSON.stringify(value, (_key, item) => {
      if (item instanceof Map) return Object.fromEntries(item);
      if (item instanceof Set) return [...item];
      return typeof item === "bigint" ? String(item) : item;
    });
  } catch (error) {
    return `The tool ran, but its result is not JSON: ${explain(error)}`;
  }
}

/** Many clients reject with a plain `{ message }`, which would reach the model as "[object Object]". */
function withMessage(thrown: unknown): unknown {
  const { message } = Object(thrown);
  return typeof message === "string" && !(thrown instanceof Error) ? new Error(message) : thrown;
}

/** Ends the call at its deadline, even if the tool's function ignores its signal. */
async function runInTime(
  run: (context: ToolContext) => Promise<unknown>,
  context: ToolContext,
  { readOnly, timeoutSeconds }: Pick<ToolOptions<object>, "readOnly" | "timeoutSeconds">,
): Promise<ToolResult> {
  const late = new AbortController();
  const deadline = new Deadline((reason) => late.abort(reason), timeoutSeconds && timeoutSeconds * SECOND);
  const signal = AbortSignal.any([context.signal, late.signal]);
  const timed: ToolContext = {
    ...context,
    signal,
    progress(text) {
      deadline.extend();
      context.progress(String(text));
    },
    pause(pause) {
      const result = context.pause(pause);
      return { ...result, ...toolResult(result) };
    },
    elicit: (request) => context.elicit(request).finally(deadline.pause()),
  };
  try {
    const value = await unlessAborted(signal, run(timed));
    const result: ToolResult = Object(value)[RESULT] ?? { outcome: "ok", text: value };
    const text = textOf(result.text) || "(no output)";
    if (text.length <= LIMITS.toolResultBytes) return { ...result, text };
    return { outcome: "failed", text: `The tool ran, but its result is over ${LIMITS.toolResultBytes / MB} MB.` };
  } catch (error) {
    if (!late.signal.aborted || readOnly) throw withMessage(error);
    return { outcome: "unknown", text: `${explain(error)} It may have taken effect, so check before you repeat it.` };
  } finally {
    deadline.pause();
  }
}
