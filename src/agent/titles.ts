// How a tool is named to people. A reply stores the title of each tool that it calls, so that a call's line can be
// shown after a restart, or while the tool's server is down.
import type { Text } from "../lib/language.ts";
import { clip, oneLine } from "../lib/text.ts";
import type { Callable } from "./arguments.ts";
import { isObject } from "./json.ts";
import type { Tool } from "./tool.ts";

export interface Titled extends Pick<Tool, "mainArgument" | "quiet"> {
  title?: string;
  /** The title's id in the catalogue of phrases. */
  phrase?: string;
}

const TITLE_CHARS = 80;

/** `getBuild`, `get_build` and `get-build` all give "Get build". */
export function inPlainWords(name: string): string {
  const words = oneLine(
    name.replace(/(?<=[a-z\d])[A-Z](?![A-Z])/g, (capital) => ` ${capital.toLowerCase()}`).replace(/[_.-]+/g, " "),
  );
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Without a title, the tool's name is put in words. */
export function plainTitle(title: Text | undefined, name: string): string {
  // A server chooses its titles, so a title may hold invisible characters, or ones that reverse the text's direction.
  const visible = (text: string): string => clip(text, TITLE_CHARS).replace(/\p{C}/gu, " ");
  return oneLine(visible(String(title ?? ""))) || inPlainWords(visible(name));
}

/**
 * The main argument defaults to the first string argument, required ones first. A phrase as the title has no default.
 */
export function titlesOf({ title, mainArgument, quiet, id, name, parameters }: Callable): Titled {
  // The English is kept too, for when the phrase's plug-in is not loaded.
  if (typeof title === "object" && title.id)
    return { title: String(title), phrase: title.id, ...(mainArgument && { mainArgument }), ...(quiet && { quiet }) };
  const { properties, required } = parameters as Record<string, unknown>;
  const schemas = isObject(properties) ? properties : {};
  const isText = (key: string): boolean => Object(schemas[key]).type === "string";
  const main = mainArgument ?? [...(Array.isArray(required) ? required : []), ...Object.keys(schemas)].find(isText);
  const shown = plainTitle(title, id?.slice(id.indexOf("/") + 1) ?? name);
  return { title: shown, ...(main && { mainArgument: main }), ...(quiet && { quiet }) };
}
