// `threadling phrases`: the catalogue, as the start of a team's own language file.
import { loadCatalogue } from "../lib/catalogue.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { LANGUAGES } from "../lib/language.ts";
import { settingsIn } from "../loader/settings.ts";
import { loadTools } from "../loader/tools.ts";
import { importPlugins } from "../loader/user-plugins.ts";

/** Prints the wording that comes with the bot and the team's plug-ins, without the team's changes. */
export async function phrases(folder: string | undefined, { language = "en" }: { language?: string }): Promise<void> {
  if (!LANGUAGES.includes(language)) {
    throw new ThreadlingError(
      "options",
      `The bot comes with no language ${language}.`,
      `Give one of ${LANGUAGES.join(", ")}.`,
    );
  }
  const settings = settingsIn(folder);
  await loadTools(settings);
  await importPlugins(settings);
  const entries = [...(await loadCatalogue())].map(([id, translations]) => [
    id,
    translations[language] ?? translations.en,
  ]);
  console.log(JSON.stringify(Object.fromEntries(entries.sort()), null, 2));
}
