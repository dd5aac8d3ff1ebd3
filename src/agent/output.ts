// An answer that must fit a schema. The model writes JSON as its ordinary reply. That works on every server, and leaves
// the tool list, and so the provider's cached prefix, unchanged.
import { explain, ThreadlingError } from "../lib/errors.ts";
import { parseJson } from "../lib/text.ts";
import type { Entry } from "./history.ts";
import { isParseable } from "./json.ts";
import type { JsonObject } from "./model.ts";
import { describeIssues, type Parser, parserOf } from "./schema.ts";

const MOST_RETURNS = 3;

/** What a saved history keeps of a task's `output`. `returned` counts the answers that were sent back. */
export interface WantedOutput {
  schema: JsonObject;
  returned: number;
}

export function outputParser(schema: object): Parser {
  try {
    if (Object(schema) !== schema || Array.isArray(schema)) throw new Error("it is no schema");
    return parserOf(schema);
  } catch (error) {
    const message = `The option \`output\` cannot be used: ${explain(error)}.`;
    throw new ThreadlingError("options", message, "Give a schema of zod 4, or a JSON Schema.");
  }
}

export const outputNotice = (
  { schema }: WantedOutput,
  lead = "A program reads your answer to this request.",
): Entry => ({
  kind: "notice",
  text: `${lead} Give your final answer as one JSON value, with no other text. Its values must fit this JSON Schema:\n${JSON.stringify(schema)}`,
});

/** The answer's value, or the notice that sends it back. Throws once it has been sent back too often. */
export async function checkOutput(
  text: string,
  parser: Parser,
  wanted: WantedOutput,
): Promise<{ output: unknown } | { notice: Entry }> {
  const json = /^```\w*\n([\s\S]*)```$/.exec(text)?.[1] ?? text;
  const value = isParseable(json) ? parseJson(json) : undefined;
  const parsed = value === undefined ? undefined : await parser.parse(value);
  if (parsed && !parsed.issues) return { output: parsed.value };

  const why = parsed ? describeIssues(parsed.issues) : "it is not JSON";
  if (wanted.returned++ < MOST_RETURNS) return { notice: outputNotice(wanted, `That answer does not fit: ${why}.`) };
  const remedy = "Simplify the schema, describe its fields, or use a stronger model.";
  throw new ThreadlingError("output", `The model's answer still does not fit \`output\`: ${why}.`, remedy);
}
