import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadCatalogue, translationFault } from "../src/lib/catalogue.ts";
import { LANGUAGES } from "../src/lib/language.ts";

const catalogue = await loadCatalogue();
const sources = readdirSync("src", { recursive: true })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => ({ path, text: readFileSync(`src/${path}`, "utf8") }));
const areas = sources.flatMap(({ path, text }) =>
  [...text.matchAll(/definePhrases\(\s*"([^"]+)"/g)].map(([, area]) => ({ path, area })),
);

test.each(LANGUAGES)("every phrase is there in %s, with the placeholders of the English", (tag) => {
  const faults = [...catalogue].flatMap(([id, translations]) => {
    const fault = translationFault(translations[tag] ?? "", translations.en);
    return fault ? `${id} ${fault[0]}` : [];
  });
  expect(catalogue.size).toBeGreaterThan(0);
  expect(faults).toEqual([]);
});

test("each area is defined once, in a file that the build finds", () => {
  expect(areas.filter(({ path }) => !path.endsWith("phrases.ts"))).toEqual([]);
  expect(areas.map(({ area }) => area)).toEqual([...new Set(areas.map(({ area }) => area))]);
});
