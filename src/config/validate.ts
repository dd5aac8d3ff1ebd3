import { z } from "zod";
import { below, type Report } from "../lib/report.ts";
import { suggest } from "../lib/suggest.ts";
import type { Wording } from "./problems.ts";
import { foreign } from "./schema.ts";

type Issue = z.core.$ZodIssue;

/** Reports each departure from the schema, and returns the valid top-level keys, for further checks. */
export function validate<T extends z.ZodObject>(
  schema: T,
  data: unknown,
  report: Report,
  wording: Wording,
): z.infer<T> {
  const result = schema.safeParse(data, { reportInput: true, error: (issue) => remedyFor(issue, wording) });
  if (result.success) return result.data;
  for (const issue of result.error.issues) reportIssue(issue, report, wording);
  const faulty = new Set(result.error.issues.map((issue) => issue.path[0]));
  const sound = Object.entries(Object(data)).filter(([key]) => Object.hasOwn(schema.shape, key) && !faulty.has(key));
  return schema.parse(Object.fromEntries(sound));
}

const unitOf = ({ origin }: { origin: string }): string => (origin === "string" ? " characters" : "");

function remedyFor(issue: z.core.$ZodRawIssue, { types }: Wording): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return `Give ${types[issue.expected] ?? issue.expected}.`;
    case "invalid_value":
      return suggest(typeof issue.input === "string" ? issue.input : "", issue.values.map(String));
    case "too_small":
      if (issue.origin === "string" && issue.minimum === 1) return "Do not leave it empty.";
      return `Give ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}${unitOf(issue)}.`;
    case "too_big":
      if (issue.maximum === Number.MAX_SAFE_INTEGER)
        return "It is too large for a number. If it is an id, put it in double quotes.";
      return `Give ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}${unitOf(issue)}.`;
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

function reportIssue(issue: Issue, report: Report, wording: Wording): void {
  const { path } = issue;
  if (issue.code === "unrecognized_keys") {
    const remedies = issue.message.split("\n");
    for (const [index, key] of issue.keys.entries()) report([...path, key], wording.unknownKey, remedies[index] ?? "");
    return;
  }
  const inner = innerIssues(issue);
  for (const each of inner ?? []) reportIssue(each, below(report, path), wording);
  if (!inner) report(path, issue.input === undefined ? "is missing" : "is not valid", issue.message);
}

/** Where several shapes are allowed, only the issues of the shape that the value has are of interest. */
function innerIssues(issue: Issue): Issue[] | undefined {
  if (issue.code === "invalid_key") return issue.issues;
  if (issue.code !== "invalid_union") return undefined;
  return issue.errors.find((issues) => issues.every((each) => each.path.length || each.code === "unrecognized_keys"));
}
