// Reads the team's own phrases from `languages/TAG.json`. `loader/languages.ts` checks them against the catalogue.

import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { isObject } from "../agent/json.ts";
import { fallbacksOf, LANGUAGES, Language, type OwnPhrases } from "../lib/language.ts";
import type { Path, Report } from "../lib/report.ts";
import { readText } from "./files.ts";
import { parseJsonc } from "./jsonc.ts";
import type { Problems } from "./problems.ts";
import type { Settings } from "./settings.ts";

const FOLDER = "languages";

export const languageFile = (folder: string, tag: string): string => join(folder, FOLDER, `${tag}.json`);

/** The language of the bot's own words at a place. A plug-in's `host.languageAt` is the same. */
export const languageAt = (
  settings: Pick<Settings, "language" | "channels" | "phrases">,
  place?: { channel: string },
): Language => new Language(settings.channels[place?.channel ?? ""]?.language ?? settings.language, settings.phrases);

/** The canonical BCP 47 form of a tag. Undefined if the tag is invalid. */
function canonical(tag: string): string | undefined {
  try {
    return Intl.getCanonicalLocales(tag.replaceAll("_", "-"))[0];
  } catch {
    return undefined;
  }
}

export function readPhrases(folder: string, problems: Problems): OwnPhrases {
  if (!statSync(join(folder, FOLDER), { throwIfNoEntry: false })?.isDirectory()) return {};
  const names = readdirSync(join(folder, FOLDER)).filter((name) => name.endsWith(".json") && !name.startsWith("."));
  const files = names.map((name) => {
    const tag = basename(name, ".json");
    const file = languageFile(folder, tag);
    const report = problems.in(file);
    if (canonical(tag) !== tag) {
      report([], "is not named after a language", `Use a language tag, such as ${canonical(tag) ?? "it"}.json.`);
    }
    const written = parseJsonc(readText(file, problems) ?? "{}", report) ?? {};
    if (!isObject(written)) report([], "is not an object", 'Write { "AREA.KEY": "The phrase" }.');
    const entries = isObject(written) ? Object.entries(written) : [];
    for (const [id, message] of entries) {
      if (typeof message !== "string") report([id], "is not text", 'Write "AREA.KEY": "The phrase".');
    }
    return [tag, Object.fromEntries(entries)];
  });
  return Object.fromEntries(files);
}

/** Each language that the settings use, with its key in agent.json. */
export const languagesIn = ({ language, channels }: Pick<Settings, "language" | "channels">): [Path, string][] => [
  [["language"], language],
  ...Object.entries(channels).flatMap(([id, own]): [Path, string][] =>
    own.language ? [[["channels", id, "language"], own.language]] : [],
  ),
];

export function checkLanguages(settings: Pick<Settings, "language" | "channels" | "phrases">, report: Report): void {
  const known = [...new Set([...LANGUAGES, ...Object.keys(settings.phrases)])];
  for (const [key, tag] of languagesIn(settings)) {
    if (known.includes(tag)) continue;
    const spelled = canonical(tag);
    if (!spelled || !fallbacksOf(spelled).some((one) => known.includes(one))) {
      const remedy = `Use one of ${known.join(", ")}, or add a file to ${FOLDER}/, as docs/reference/threads.md describes.`;
      report(key, "is no language that the bot has", remedy);
    } else if (spelled !== tag) report(key, "is not valid", `Write "${spelled}".`);
  }
}
