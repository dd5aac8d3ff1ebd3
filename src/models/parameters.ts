// Anthropic refuses a whole request over one parameter name such as `$top` or `ids[]`, also through a router. The model
// is sent an alias, which no code outside `models/` sees.
import type { Call, JsonObject, ModelRequest, ToolDefinition } from "../agent/model.ts";
import { idFrom } from "../lib/ids.ts";
import { normalise } from "./schema.ts";

const ACCEPTED = /^[\w.-]{1,64}$/;

type Names = Map<string, string>;

/** Returns the request with aliases, and `restore`, which gives a call of the reply its original parameter names. */
export function withAcceptedNames(request: ModelRequest): { request: ModelRequest; restore(call: Call): Call } {
  const aliases = new Map(request.tools.map((tool) => [tool.name, aliasesOf(tool)]));
  if (![...aliases.values()].some(({ size }) => size)) return { request, restore: (call) => call };
  const renamed = (call: Call, names: Names): Call => ({ ...call, args: withKeys(call.args, names) });
  const of = ({ name }: { name: string }): Names => aliases.get(name) ?? new Map();
  const messages = request.messages.map((message) =>
    message.role === "assistant" && message.calls
      ? { ...message, calls: message.calls.map((call) => renamed(call, of(call))) }
      : message,
  );
  return {
    request: { ...request, messages, tools: request.tools.map((tool) => withAliases(tool, of(tool))) },
    restore: (call) => renamed(call, new Map([...of(call)].map(([name, alias]) => [alias, name]))),
  };
}

const propertiesOf = ({ parameters }: ToolDefinition): Record<string, JsonObject> =>
  normalise(parameters).properties as Record<string, JsonObject>;

const withKeys = (object: JsonObject, names: Names): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [names.get(name) ?? name, value]));

function aliasesOf(tool: ToolDefinition): Names {
  const names = Object.keys(propertiesOf(tool));
  const taken = new Set(names);
  const aliases: Names = new Map();
  for (const name of names.filter((one) => !ACCEPTED.test(one))) {
    const plain = (name.match(/[\w.-]+/g) ?? []).join("_").slice(0, 55);
    let alias = plain;
    while (!alias || taken.has(alias)) alias = `${plain}_${idFrom(name, alias).slice(0, 8)}`;
    taken.add(alias);
    aliases.set(name, alias);
  }
  return aliases;
}

function withAliases(tool: ToolDefinition, aliases: Names): ToolDefinition {
  if (!aliases.size) return tool;
  const schema = normalise(tool.parameters);
  // The tool's own description and errors use the original name.
  const properties = Object.entries(propertiesOf(tool)).map(([name, property]) =>
    aliases.has(name)
      ? [aliases.get(name), { ...property, description: `${property.description ?? ""} Stands for ${name}.`.trim() }]
      : [name, property],
  );
  const required = (schema.required as string[] | undefined)?.map((name) => aliases.get(name) ?? name);
  return { ...tool, parameters: { ...schema, properties: Object.fromEntries(properties), required } };
}
