// Turns a zod schema or a JSON Schema into the JSON Schema that the model is sent, and a validator for its output.
import { createRequire } from "node:module";
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { Ajv } from "ajv";
import { clip } from "../lib/text.ts";
import { resolveRef } from "./json.ts";
import type { JsonObject } from "./model.ts";

export interface Parser {
  jsonSchema: JsonObject;
  parse(value: unknown): StandardSchemaV1.Result<unknown> | Promise<StandardSchemaV1.Result<unknown>>;
}

export const parserOf = (schema: object): Parser =>
  "~standard" in schema ? standardParser(schema) : jsonParser(schema);

const withoutDialect = ({ $schema: _, ...schema }: JsonObject): JsonObject => schema;

/** zod, or any other library that implements Standard Schema and Standard JSON Schema. */
function standardParser(schema: object): Parser {
  const standard = (schema as StandardSchemaV1 & StandardJSONSchemaV1)["~standard"];
  if (!standard.jsonSchema) throw new Error("this kind of schema gives no JSON Schema");
  const root = standard.jsonSchema.input({ target: "draft-07" });
  // An object that has an id comes as a reference to its definition.
  const { $ref, ...jsonSchema }: JsonObject = { ...resolveRef(root.$ref, root), ...root };
  return { jsonSchema: withoutDialect(jsonSchema), parse: (value) => standard.validate(value) };
}

let ajv: Ajv | undefined;

function jsonParser(schema: object): Parser {
  // Loaded on first use, and not with `import()`, so that a wrong schema is refused where it is written.
  const { Ajv } = createRequire(import.meta.url)("ajv") as typeof import("ajv");
  ajv ??= new Ajv({ strict: false, allErrors: true, useDefaults: true, addUsedSchema: false, logger: false });
  const jsonSchema = withoutDialect({ ...schema });
  const validate = ajv.compile(jsonSchema);
  const issues = (): StandardSchemaV1.Issue[] =>
    (validate.errors ?? []).map(({ message = "", instancePath }) => ({
      message,
      path: instancePath.split("/").slice(1),
    }));
  return { jsonSchema, parse: (value) => (validate(value) ? { value } : { issues: issues() }) };
}

export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  const lines = issues.map(({ message, path = [] }) => {
    const key = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
    return key ? `${key}: ${message}` : message;
  });
  return clip(lines.join("; "), 1000);
}
