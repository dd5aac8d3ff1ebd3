// Checks the team's language files against the catalogue. Import the user's code first, since it may define phrases.
import { closest } from "fastest-levenshtein";
import { languageFile, languagesIn } from "../config/languages.ts";
import { Problems } from "../config/problems.ts";
import type { Settings } from "../config/settings.ts";
import { loadCatalogue, translationFault } from "../lib/catalogue.ts";
import { type Check, faultFrom, ok, warning } from "../lib/check.ts";
import { fallbacksOf } from "../lib/language.ts";

const NAMED = 3;

/** Throws one error that lists every wrong phrase. */
export async function assertPhrases({ phrases, folder = "" }: Settings): Promise<void> {
  if (!Object.keys(phrases).length) return;
  const [catalogue, problems] = [await loadCatalogue(), new Problems()];
  for (const [tag, messages] of Object.entries(phrases)) {
    const report = problems.in(languageFile(folder, tag));
    for (const [id, message] of Object.entries(messages)) {
      const english = catalogue.get(id)?.en;
      if (english === undefined) {
        report(
          [id],
          "is no phrase",
          `Did you mean "${closest(id, [...catalogue.keys()])}"? \`threadling phrases\` lists them.`,
        );
        continue;
      }
      const fault = translationFault(message, english);
      if (fault) report([id], ...fault);
    }
  }
  problems.throwIfAny([]);
}

/** For `doctor`: the files' faults or, for each language in use other than English, the phrases that it lacks. */
export async function checkPhrases(settings: Settings): Promise<Check[]> {
  try {
    await assertPhrases(settings);
  } catch (error) {
    return [faultFrom("Languages", error)];
  }
  const tags = [...new Set(languagesIn(settings).map(([, tag]) => tag))].filter(
    (tag) => !fallbacksOf(tag).includes("en"),
  );
  const catalogue = tags.length ? [...(await loadCatalogue())] : [];
  return tags.map((tag) => {
    const missing = catalogue
      .filter(([id, translations]) => !fallbacksOf(tag).some((one) => settings.phrases[one]?.[id] ?? translations[one]))
      .map(([id]) => id);
    if (!missing.length) return ok(`Language ${tag}`, `It has all ${catalogue.length} phrases.`);
    const detail = `It lacks ${missing.length} of ${catalogue.length} phrases, such as ${missing.slice(0, NAMED).join(", ")}. Those are said in English.`;
    return warning(`Language ${tag}`, detail, `Add them to languages/${tag}.json. \`threadling phrases\` lists them.`);
  });
}
