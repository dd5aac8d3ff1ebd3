import type { ElicitRequestParams } from "@modelcontextprotocol/sdk/types.js";
import type { Elicitation, FormField, FormValue } from "../agent/form.ts";

/** Every keyword that a field of a requested schema may have. */
interface Property {
  type?: string;
  title?: string;
  description?: string;
  default?: FormValue;
  format?: FormField["format"];
  enum?: string[];
  enumNames?: string[];
  oneOf?: { const: string; title?: string }[];
  anyOf?: { const: string; title?: string }[];
  items?: Property;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
}

const optionsOf = (property: Property): FormField["options"] =>
  (property.oneOf ?? property.anyOf)?.map((option) => ({ value: option.const, label: option.title ?? option.const })) ??
  property.enum?.map((value, index) => ({ value, label: property.enumNames?.[index] ?? value }));

function typeOf({ type }: Property, hasOptions: boolean): FormField["type"] {
  if (type === "array") return "choices";
  if (type === "number" || type === "integer" || type === "boolean") return type;
  return hasOptions ? "choice" : "text";
}

function toField(name: string, property: Property, required: boolean): FormField {
  const options = optionsOf(property.items ?? property);
  return {
    name,
    label: property.title || name,
    description: property.description,
    type: typeOf(property, options !== undefined),
    required,
    default: property.default,
    options,
    min: property.minimum ?? property.minLength ?? property.minItems,
    max: property.maximum ?? property.maxLength ?? property.maxItems,
    format: property.format,
  };
}

/** Converts a server's elicitation to a form or link for the thread. Undefined if the link is not HTTP(S). */
export function toElicitation(server: string, params: ElicitRequestParams): Elicitation | undefined {
  const { message } = params;
  if (params.mode === "url") {
    const url = URL.canParse(params.url) ? new URL(params.url) : undefined;
    return url && /^https?:$/.test(url.protocol) ? { message, url: url.href } : undefined;
  }
  const { properties, required = [] } = params.requestedSchema;
  const fields = Object.entries(properties as Record<string, Property>).map(([name, property]) =>
    toField(name, property, required.includes(name)),
  );
  return { message, form: { title: server, fields } };
}
