// The whole catalogue of phrases, and the checks of a translation. Only a team's own language files need them.
import { readFile } from "node:fs/promises";
import { explain } from "./errors.ts";
import { catalogue, compileMessage, type Translations } from "./language.ts";
import { assetPath } from "./package.ts";

/** Adds the phrases of the parts that load on demand, from the list that the build made. */
export async function loadCatalogue(): Promise<ReadonlyMap<string, Translations>> {
  const built: [string, Translations][] = JSON.parse(await readFile(assetPath("phrases.json"), "utf8"));
  for (const [id, translations] of built) catalogue.set(id, translations);
  return catalogue;
}

type Elements = ReturnType<ReturnType<typeof compileMessage>["getAst"]>;

/** The parser's types for a literal and for `#`, and those of the placeholders that need a number. */
const [LITERAL, POUND, NUMERIC] = [0, 7, [2, 3, 4, 6]];

const placeholdersIn = (elements: Elements): { name: string; numeric: boolean }[] =>
  elements.flatMap((element) => {
    if (element.type === LITERAL || element.type === POUND || !("value" in element)) return [];
    const branches = "options" in element ? Object.values(element.options) : [];
    const own = { name: element.value, numeric: NUMERIC.includes(element.type) };
    return [own, ...branches.flatMap(({ value }) => placeholdersIn(value))];
  });

/** What is wrong with a translation of an English phrase, and the remedy. */
export function translationFault(message: string, english: string): [what: string, remedy: string] | undefined {
  const read = (text: string): ReturnType<typeof placeholdersIn> => placeholdersIn(compileMessage(text, "en").getAst());
  const wanted = read(english);
  const remedy = `The English is ${JSON.stringify(english)}.`;
  if (!message.trim()) return ["is empty", remedy];
  try {
    const given = read(message);
    const unknown = given.find(({ name }) => !wanted.some((one) => one.name === name));
    if (unknown) return [`has the unknown placeholder {${unknown.name}}`, remedy];
    const missing = wanted.find(({ name }) => !given.some((one) => one.name === name));
    if (missing) return [`lacks the placeholder {${missing.name}}`, `${remedy} Before a brace, write ’ and not '.`];
    const text = given.find(({ name, numeric }) => numeric && !wanted.some((one) => one.name === name && one.numeric));
    return text && [`uses {${text.name}} as a number, but it is text`, remedy];
  } catch (error) {
    return [`is not in ICU MessageFormat (${explain(error)})`, remedy];
  }
}
