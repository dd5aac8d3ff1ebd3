import { z } from "zod";
import { type Path, type Report, suggest } from "./problems.ts";
import { type AgentFile, agentSchema, foreign } from "./schema.ts";

type Issue = z.core.$ZodIssue;

const KINDS: Record<string, string> = {
  string: "text in double quotes",
  number: "a number, without quotes",
  int: "a whole number",
  boolean: "true or false, without quotes",
  array: "a list in [ ]",
  object: "an object in { }",
  record: "an object in { }",
};

/** Reports each departure from the schema, and returns the sections that have none, so that they get checked further. */
export function validate(data: unknown, report: Report): AgentFile {
  const result = agentSchema.safeParse(data, { reportInput: true, error: remedyFor });
  if (result.success) return result.data;
  for (const issue of result.error.issues) reportIssue(issue, [], report);
  const faulty = new Set(result.error.issues.map((issue) => issue.path[0]));
  const sound = Object.entries(Object(data)).filter(
    ([key]) => Object.hasOwn(agentSchema.shape, key) && !faulty.has(key),
  );
  return agentSchema.parse(Object.fromEntries(sound));
}

function remedyFor(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return `Give ${KINDS[issue.expected] ?? issue.expected}.`;
    case "invalid_value":
      return suggest(typeof issue.input === "string" ? issue.input : "", issue.values.map(String));
    case "too_small":
      if (issue.origin === "string") return "Do not leave it empty.";
      return `Give ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "too_big":
      return "It is too large for a number. If it is an id, put it in double quotes.";
    case "unrecognized_keys": {
      // One line for each key, which `reportIssue` takes apart.
      const known = issue.inst instanceof z.ZodObject ? Object.entries<z.ZodType>(issue.inst.shape) : [];
      const own = known.filter(([, schema]) => schema !== foreign).map(([key]) => key);
      return issue.keys.map((key) => suggest(key, own)).join("\n");
    }
    default:
      return undefined;
  }
}

function reportIssue(issue: Issue, base: Path, report: Report): void {
  const path = [...base, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const remedies = issue.message.split("\n");
    for (const [index, key] of issue.keys.entries()) report([...path, key], "is not a setting", remedies[index] ?? "");
    return;
  }
  const inner = innerIssues(issue);
  for (const each of inner ?? []) reportIssue(each, path, report);
  if (!inner) report(path, issue.input === undefined ? "is missing" : "is not valid", issue.message);
}

/** Of a choice between shapes, only the one that the value has is of interest. */
function innerIssues(issue: Issue): Issue[] | undefined {
  if (issue.code === "invalid_key") return issue.issues;
  if (issue.code !== "invalid_union") return undefined;
  return issue.errors.find((issues) => issues.every((each) => each.path.length || each.code === "unrecognized_keys"));
}
