// The argument `body`: which of an operation's media types it takes, and how it is sent.
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { clip } from "../../lib/text.ts";
import { listOf, objectOf, Unsupported } from "./document.ts";
import { invalid } from "./reserved.ts";
import type { Schemas } from "./schemas.ts";
import { joinPairs, pairsOf, type Style, spell, styleOf } from "./styles.ts";

/** In the order of preference. */
const KINDS = {
  json: /^(\w+\/([\w.-]+\+)?json|(\*|application)\/\*(\+json)?)\s*(;|$)/i,
  form: /^application\/x-www-form-urlencoded/i,
  multipart: /^multipart\/form-data/i,
  text: /^text\/|[/+-](xml|yaml|ndjson|jsonl|graphql|sql|jwt)\b/i,
};

export interface Body {
  kind: keyof typeof KINDS;
  type: string;
  /** The form fields that declare a `style` or `explode`. */
  styles: Map<string, Style>;
}

export const isJson = (type: string): boolean => KINDS.json.test(type) && !type.includes("*");

const isFile = ({ format, contentMediaType }: JsonObject): boolean => format === "binary" || Boolean(contentMediaType);

/** Undefined if there is no request body. Throws `Unsupported` for a file upload, since a model cannot write bytes. */
export function bodyOf(
  { content, description }: JsonObject,
  schemas: Schemas,
): { body: Body; schema: JsonObject } | undefined {
  const types = Object.keys(objectOf(content));
  if (!types.length) return undefined;
  for (const kind of Object.keys(KINDS) as Body["kind"][]) {
    const type = types.find((one) => KINDS[kind].test(one));
    if (!type) continue;
    const { schema: written, encoding } = objectOf(objectOf(content)[type]);
    schemas.assertComplete(written);
    const whole = schemas.flatten(written);
    if (kind === "json" && isFile(whole)) continue;
    const shape = kind === "text" ? textSchema(type, whole) : kind === "json" ? whole : withoutFiles(whole, schemas);
    if (!shape) continue;
    const schema = { allOf: [shape], ...(description ? { description } : {}), readOnly: false };
    const exact = type.replace(/^text\/\*/, "text/plain").replace(/.*\*.*/, "application/json");
    return { body: { kind, type: exact, styles: stylesOf(encoding) }, schema };
  }
  throw new Unsupported(`takes a file (${clip(types.join(", "), 100)})`);
}

function stylesOf(encoding: unknown): Body["styles"] {
  const fields = Object.entries(objectOf(encoding)).map(([name, field]) => [name, objectOf(field)] as const);
  const styled = fields.filter(([, { style, explode }]) => style !== undefined || explode !== undefined);
  return new Map(styled.map(([name, field]) => [name, styleOf(field, "form")]));
}

function textSchema(type: string, schema: JsonObject): JsonObject {
  const fields = Object.keys(objectOf(schema.properties));
  const description = `The whole text, as ${type}.${fields.length ? ` Its fields: ${fields.join(", ")}.` : ""}`;
  return { description, ...(schema.type === "string" && schema), type: "string", format: undefined };
}

/** A form's schema without its file fields. Undefined if a file is required, or no other field remains. */
function withoutFiles(form: JsonObject, schemas: Schemas): JsonObject | undefined {
  const fields = Object.entries(objectOf(form.properties));
  const holdsFile = (schema: JsonObject): boolean => isFile(schema) || isFile(schemas.flatten(schema.items));
  const files = fields.filter(([, node]) => holdsFile(schemas.flatten(node))).map(([name]) => name);
  const others = fields.filter(([name]) => !files.includes(name));
  if (files.some((name) => !others.length || listOf(form.required).includes(name))) return undefined;
  return { ...form, type: "object", properties: Object.fromEntries(others) };
}

export function encodeBody({ kind, styles }: Body, value: unknown): string | FormData {
  if (kind === "json") return JSON.stringify(value);
  if (kind === "text") return typeof value === "object" ? invalid("body must be a text.") : String(value);
  if (!isObject(value)) invalid("body must be an object of the form's fields.");
  const fields = Object.entries(value).filter(([, item]) => item !== null);
  if (kind === "form") {
    const pairs = fields.flatMap(([name, item]) => {
      const style = styles.get(name);
      // OpenAPI sends an object field as JSON unless the field declares a style.
      return pairsOf(name, !style && isObject(item) ? spell(item) : item, style ?? styleOf({}, "form"));
    });
    return joinPairs(pairs).join("&");
  }
  const form = new FormData();
  for (const [name, item] of fields) for (const one of [item].flat()) form.append(name, spell(one));
  return form;
}
