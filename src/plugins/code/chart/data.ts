// Inlines the files that a spec names, and checks the spec against its data, since Vega draws a misspelt field as an
// empty chart.
import { closest } from "fastest-levenshtein";
import { LIMITS } from "../../../lib/limits.ts";
import { clip, parseJson } from "../../../lib/text.ts";
import { readInside } from "../../../lib/workspace.ts";
import type { JsonObject } from "../../../port/index.ts";
import { listed, loadTable } from "../table.ts";
import { addressOf, channelsOf, isObject, marksOf, partsOf, partsUnder } from "./spec.ts";

/** The distinct values of each field. A field that a transform makes has none. */
export type Fields = Map<string, Set<unknown>>;

const MARKS =
  "bar line area point circle square arc rect rule text tick trail boxplot errorbar errorband geoshape".split(" ");
/** The default names of the fields that a transform adds when it has no `as`. */
const MADE_BY = { fold: ["key", "value"], density: ["value", "density"], quantile: ["prob", "value"] };

/** Resolves with the notes on the tables that it read. */
export async function loadData(spec: JsonObject, workspace: string): Promise<string[]> {
  const notes: string[] = [];
  for (const [, part] of partsOf(spec)) if (Array.isArray(part.data)) part.data = { values: part.data };
  for (const data of partsUnder(spec, "data")) {
    if (data.url === undefined) continue;
    const url = String(data.url);
    if (/^([a-z][\w+.-]+:)?\/\/|^data:/i.test(url))
      throw new Error(`A chart loads only workspace files, not ${clip(url, 100)}. Give a path, or data.values.`);
    delete data.url;
    const { path, sheet } = addressOf(url);
    if (/json$/i.test(path)) {
      data.values = parseJson(new TextDecoder().decode(await readInside(workspace, url, LIMITS.fileBytes)));
      if (data.values === undefined) throw new Error(`${url} is not valid JSON.`);
    } else {
      const { type: _, parse, ...options } = isObject(data.format) ? data.format : {};
      const table = await loadTable(workspace, path, { sheet, ...options });
      const values = table.rows.map((cells) => Object.fromEntries(table.columns.map((name, at) => [name, cells[at]])));
      Object.assign(data, { values, format: { parse } });
      notes.push(...table.notes);
    }
  }
  return notes;
}

/** Undefined if some data is not a list of rows, such as GeoJSON. */
export function fieldsOf(spec: JsonObject): Fields | undefined {
  const sources = partsUnder(spec, "data");
  if (sources.length === 0) throw new Error("The spec has no data. Give data.values, or a file's path in data.url.");
  const datasets = isObject(spec.datasets) ? spec.datasets : {};
  const lists = sources.map(({ values, name, sequence }) => values ?? datasets[String(name)] ?? (sequence && [0]));
  if (!lists.every(Array.isArray)) return undefined;
  if (lists.every((rows) => rows.length === 0)) throw new Error("The chart is empty: its data has no rows.");

  const fields: Fields = new Map();
  for (const row of lists.flat()) {
    for (const [name, value] of Object.entries(isObject(row) ? row : { data: row })) {
      if (!fields.has(name)) fields.set(name, new Set());
      if (value !== null && value !== "") fields.get(name)?.add(value);
    }
  }
  // The fields that transforms add.
  for (const [, part] of partsOf(spec)) {
    const implied = Object.entries(MADE_BY).flatMap(([transform, names]) => (transform in part ? names : []));
    const pivoted = typeof part.pivot === "string" ? [...(fields.get(part.pivot) ?? [])] : [];
    if (part.pivot && pivoted.length === 0) return undefined;
    const made = [part.as ?? implied, pivoted].flat().map(String);
    for (const name of made) fields.set(name, new Set());
    if (made[0] && Array.isArray(part.fold)) fields.set(made[0], new Set(part.fold));
    if (made[0] && (part.bin || part.stack)) fields.set(`${made[0]}_end`, new Set());
  }
  return fields;
}

export function checkMarks(spec: JsonObject): void {
  const marks = marksOf(spec);
  if (marks.length === 0)
    throw new Error('The spec has no `mark`. Give Vega-Lite, such as {data, mark: "bar", encoding}.');
  for (const mark of marks) {
    if (MARKS.includes(String(mark))) continue;
    const advice = /pie|do(ugh)?nut/.test(String(mark)) ? ' A pie is "arc", with `theta` and `color`.' : "";
    throw new Error(`The mark ${listed([mark])} cannot be drawn. The marks are ${MARKS.join(", ")}.${advice}`);
  }
}

/** Throws for a field that the data lacks or that cannot be of its type. Returns notes on values that are left out. */
export function checkFields(spec: JsonObject, fields: Fields): string[] {
  for (const [, { field, groupby, fold }] of partsOf(spec)) {
    for (const name of [field, groupby, fold].flat()) {
      if (typeof name !== "string" || name === "*") continue;
      const spellings = [name, name.replaceAll("\\", ""), name.split(/[.[]/)[0] ?? ""];
      if (spellings.some((one) => fields.has(one))) continue;
      const names = [...fields.keys()];
      const guess = listed([closest(name, names)]);
      throw new Error(`The data has no field ${listed([name])}. The nearest is ${guess}, of ${listed(names)}.`);
    }
  }
  const parsesItself = partsUnder(spec, "format").some(({ parse }) => parse);
  return channelsOf(spec).flatMap(([, { field, type, aggregate }]) => {
    if (parsesItself || /count|distinct|valid|missing/.test(String(aggregate))) return [];
    if (type !== "quantitative" && type !== "temporal") return [];
    const values = [...(fields.get(String(field)) ?? [])];
    const unfit = values.filter((value) =>
      Number.isNaN(Number(type === "temporal" ? new Date(value as never) : value)),
    );
    if (unfit.length === 0) return [];
    const problem = `The field ${listed([field])} is not ${type} in values such as ${clip(listed(unfit.slice(0, 3)), 200)}`;
    if (unfit.length === values.length) throw new Error(`${problem}. Convert them, or give it the type "nominal".`);
    return [`${problem}, which are left out.`];
  });
}
