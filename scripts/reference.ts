// The settings and the commands as Markdown, from the descriptions in their schemas.
import type { z } from "zod";
import { addPluginCommands } from "../src/cli/plugin-commands.ts";
import { FOLDER, program } from "../src/cli/program.ts";
import { VARIABLE_MEANINGS } from "../src/config/environment.ts";
import { NETWORK_MEANINGS } from "../src/config/network.ts";
import { specOf } from "../src/config/plugin-options.ts";
import { foreign } from "../src/config/schema.ts";
import { BUILTINS } from "../src/loader/settings.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const code = (text: unknown): string => `\`${text}\``;
const paragraphs = (...parts: unknown[]): string => parts.filter(Boolean).join("\n\n");

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return rows.length ? [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n") : "";
}

export function variableTable(): string {
  const plugins = [...Object.values(BUILTINS.servers.all), ...Object.values(BUILTINS.plugins)];
  const all = [VARIABLE_MEANINGS, NETWORK_MEANINGS, ...plugins.map((plugin) => specOf(plugin).variables ?? {})];
  const rows = all.flatMap(Object.entries).map(([name, meaning]) => [code(name), meaning]);
  return table(["Variable", "Meaning"], rows);
}

/** The object that a key holds: directly, in a list, by name, or as one of its forms. */
function objectIn(schema: Schema): Schema | undefined {
  if (schema.properties) return schema;
  const inner = [schema.items, schema.additionalProperties, ...(schema.anyOf ?? [])];
  return inner.map((one) => (one instanceof Object ? objectIn(one as Schema) : undefined)).find(Boolean);
}

const TYPES: Record<string, string> = { string: "text", integer: "number", array: "list" };

function typeOf({ enum: values, anyOf, type = "any" }: Schema): string {
  if (values) return values.map(code).join(", ");
  const types = anyOf?.map(typeOf) ?? [type].flat().map((name) => TYPES[name] ?? name);
  return [...new Set(types)].join(" or ");
}

/** An object's keys, without those that only other programs read. */
const keysOf = (object: Schema | undefined): [string, Schema][] =>
  (Object.entries(object?.properties ?? {}) as [string, Schema][]).filter(
    ([, { description }]) => description !== foreign.description,
  );

/** A table of the top-level keys, and a section for each that holds objects. No object is listed twice. */
export function keySections(root: Schema): string {
  const listed = new Set<string>();
  const identity = ([name, { description }]: [string, Schema]): string => `${name} ${description}`;
  const hasNewKeys = (schema: Schema): boolean => keysOf(objectIn(schema)).some((key) => !listed.has(identity(key)));

  function rowOf(parent: Schema | undefined, [name, schema]: [string, Schema], prefix = ""): string[] {
    if (!schema.description) throw new Error(`The setting ${prefix}${name} needs a description in its schema.`);
    listed.add(identity([name, schema]));
    const required = parent?.required?.includes(name) ? " (required)" : "";
    return [code(prefix + name) + required, typeOf(schema), schema.description];
  }

  function rowsOf(object: Schema | undefined, keys = keysOf(object), prefix = ""): string[][] {
    return keys.flatMap(([name, schema]) => [
      rowOf(object, [name, schema], prefix),
      // `config` only repeats the keys of its server, as an older format nests them.
      ...(hasNewKeys(schema) && name !== "config" ? rowsOf(objectIn(schema), undefined, `${prefix}${name}.`) : []),
    ]);
  }

  const header = ["Key", "Takes", "Meaning"];
  const top = keysOf(root);
  const topLevel = new Set(top.map(identity));
  const [plain, sections]: [string[][], string[]] = [[], []];
  for (const [name, schema] of top) {
    if (!hasNewKeys(schema)) {
      plain.push(rowOf(root, [name, schema]));
      continue;
    }
    const object = objectIn(schema);
    const own = keysOf(object).filter((key) => !topLevel.has(identity(key)));
    const shared = keysOf(object).flatMap((key) => (topLevel.has(identity(key)) ? code(key[0]) : []));
    const also = shared.length && `It also takes the top-level keys ${shared.join(", ")}.`;
    plain.push([`[${code(name)}](#${name.toLowerCase()})`, ...rowOf(root, [name, schema]).slice(1)]);
    sections.push(paragraphs(`### ${name}`, table(header, rowsOf(object, own)), also));
  }
  return paragraphs(table(header, plain), ...sections);
}

/** Help texts are fragments in lower case, as is usual on a command line. */
const sentence = (text: string): string => text.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/\.?$/, ".");

export function commandSections(): string {
  addPluginCommands(program, FOLDER);
  const help = program.createHelp();
  const sections = program.commands.map((command) => {
    const rows = [
      ...command.registeredArguments
        .filter((argument) => argument.name() !== "folder")
        .map((argument) => [code(help.argumentTerm(argument)), help.argumentDescription(argument)]),
      ...command.options.map((option) => [code(option.flags), help.optionDescription(option)]),
    ];
    const required = command.options.flatMap((option) => (option.mandatory ? ` ${option.flags}` : [])).join("");
    const usage = code(help.commandUsage(command).replace(" [options]", required));
    const description = `${usage}: ${sentence(command.description())}`;
    return paragraphs(`## ${command.name()}`, description, table(["Argument", "Meaning"], rows));
  });
  return paragraphs(...sections);
}
