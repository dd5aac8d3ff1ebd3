// Adds defaults that suit a spec's data: types, order, axes and legends. The spec's own settings take precedence.

import type { JsonObject } from "../../../port/index.ts";
import type { Fields } from "./data.ts";
import { sortOf } from "./order.ts";
import { channelsOf, isObject, marksOf, partsOf, partsUnder } from "./spec.ts";
import { widthOf, wrap } from "./text.ts";
import { FULL_WIDTH, LABEL, LABEL_LIMIT, LINE, TITLE, themeOf, WIDTH } from "./theme.ts";

const SIDE_LABEL_WIDTH = 190;
const MEASURES = ["x", "y", "theta", "radius", "size", "text"];

const isYear = (value: unknown): boolean => /^(19|20)\d\d$/.test(String(value));
const isDay = (value: unknown): boolean => /^\d{4}-\d\d-\d\d/.test(String(value));
const isDiscrete = ({ type, aggregate, bin, timeUnit }: JsonObject): boolean =>
  type !== "quantitative" && type !== "temporal" && !aggregate && !bin && !timeUnit;

/** Mutates the spec. Returns a base `config`, and notes for the model on problems that defaults cannot solve. */
export function applyStyle(spec: JsonObject, fields: Fields): { config: JsonObject; notes: string[] } {
  const notes: string[] = [];
  const parts = partsOf(spec).map(([, part]) => part);
  const { width, height } = sizeOf(spec, fields);
  const hasBars = marksOf(spec).includes("bar");
  for (const part of parts) {
    // A picture has no container to take its size from.
    for (const side of ["width", "height"]) if (part[side] === "container") delete part[side];
  }
  wrapTitle(spec);

  const sorted = new Set(parts.filter((part) => "sort" in part).map(({ field }) => field));
  let step = 32;
  let barWidth: number | undefined;
  for (const [channel, definition] of channelsOf(spec)) {
    const values = [...(fields.get(String(definition.field)) ?? [])];
    if (values.length === 0) continue;
    if (MEASURES.includes(channel)) inferType(definition, values, hasBars);
    if (channel === "x" && definition.type === "temporal" && !definition.timeUnit)
      barWidth = barWidthOf(values, Number(spec.width) || width);
    if (channel === "x" && definition.type === "quantitative" && !definition.aggregate && values.every(isYear))
      fill(definition, "axis", { format: "d", tickMinStep: 1 });
    if (!isDiscrete(definition)) continue;
    const labels = values.slice(0, 200).map(String);
    const sort = sorted.has(definition.field) ? undefined : sortOf(values, channel === "x" || channel === "y");
    if (sort !== undefined) definition.sort = sort;
    if (channel === "x") {
      const isUpright =
        isObject(definition.axis) && "labelAngle" in definition.axis ? !definition.axis.labelAngle : undefined;
      const axis = bottomAxis(labels, (Number(spec.width) || width) / values.length, isUpright);
      fill(definition, "axis", axis);
      if (axis.labelOverlap && definition.type !== "ordinal" && !values.every(isDay))
        notes.push("Not every label fits on x, so some may be left out. With x and y swapped, all show.");
      else if (!axis.labelExpr && labels.some((label) => widthOf(label, LABEL) > LABEL_LIMIT))
        notes.push("Long labels on x are cut short. With x and y swapped, they have more room.");
    }
    if (channel === "y") {
      const lines = Math.max(...labels.map((label) => wrap(label, SIDE_LABEL_WIDTH, LABEL).length));
      step = Math.max(labels.length > 15 ? 22 : 32, Math.min(lines, 3) * LINE + 8);
      if (lines > 1 && !spec.height) fill(definition, "axis", sideAxis());
    }
    if (["color", "fill", "stroke"].includes(channel)) {
      fill(definition, "legend", legend(labels));
      // Ten colours would repeat.
      const hasColours = isObject(definition.scale) && "range" in definition.scale;
      if (labels.length > 10 && definition.type !== "ordinal" && !hasColours && !spec.config)
        fill(definition, "scale", { scheme: "tableau20" });
    }
  }
  for (const part of parts) escapeField(part, fields);

  return { config: themeOf({ width, height, step, barWidth }), notes };
}

/** The size of one plot, which is smaller in a grid of plots. */
function sizeOf(spec: JsonObject, fields: Fields): { width: number; height: number } {
  const isGrid = partsOf(spec).some(([, { facet, hconcat, column, spec, repeat }]) => {
    const repeatsPlots = spec && repeat && Object.keys(repeat).join() !== "layer";
    return facet || hconcat || column || repeatsPlots;
  });
  if (!isGrid) return { width: WIDTH, height: 320 };
  const [column] = partsUnder(spec, "column");
  const columns = fields.get(String(column?.field))?.size ?? 0;
  return { width: columns > 2 ? Math.max(WIDTH / columns, 80) : 200, height: 180 };
}

/** On an axis of time, Vega-Lite draws each bar five points wide, however far apart the dates are. */
function barWidthOf(dates: unknown[], width: number): number | undefined {
  const times = dates.map((date) => Number(new Date(date as string))).sort((a, b) => a - b);
  const gap = times.slice(1).reduce((least, time, at) => Math.min(least, time - Number(times[at])), Infinity);
  const span = Number(times.at(-1)) - Number(times[0]);
  return Math.max((0.8 * width * gap) / (span + 2 * gap), 1) || undefined;
}

/** Adds defaults under a key, unless its value is `null`, which hides an axis or legend. */
function fill(definition: JsonObject, key: string, defaults: JsonObject): void {
  if (definition[key] !== null) definition[key] = { ...defaults, ...(definition[key] as object) };
}

/** Vega-Lite treats an untyped field as nominal, and a temporal year as milliseconds since 1970. */
function inferType(definition: JsonObject, values: unknown[], hasBars: boolean): void {
  if (definition.type === "temporal" && values.every(isYear)) {
    definition.type = "ordinal";
    delete definition.timeUnit;
    if (isObject(definition.axis)) delete definition.axis.format;
  }
  if (definition.type || !isDiscrete(definition) || values.every(isYear)) return;
  if (values.every((value) => typeof value === "number")) definition.type = "quantitative";
  else if (!hasBars && values.every(isDay)) definition.type = "temporal";
}

/** Upright labels of up to three lines, if they fit or the spec wants them so. Else they slant. */
function bottomAxis(labels: string[], slot: number, isUpright?: boolean): JsonObject {
  const room = Math.floor(slot - 6);
  const fits = labels
    .map((label) => wrap(label, room, LABEL))
    .every((lines) => lines.length <= 3 && lines.every((line) => widthOf(line, LABEL) <= room));
  if (isUpright ?? fits)
    return { labelAngle: 0, labelExpr: `wrap(datum.label, ${room}, ${LABEL})`, labelOverlap: !fits && "greedy" };
  // Vega hides slanted labels whose bounding boxes overlap, so its overlap check is off for them.
  return slot >= LABEL * 1.4 ? { labelOverlap: false } : { labelAngle: -90, labelOverlap: slot < LABEL && "greedy" };
}

function sideAxis(): JsonObject {
  const lines = `wrap(datum.label, ${SIDE_LABEL_WIDTH}, ${LABEL}, 3)`;
  return { labelExpr: lines, labelOffset: { expr: `(1 - length(${lines})) * ${LINE / 2}` } };
}

/** Below the chart, in as many columns as fit. */
function legend(labels: string[]): JsonObject {
  const widest = Math.max(...labels.map((label) => widthOf(label, LABEL))) + 40;
  return { columns: Math.max(1, Math.floor(WIDTH / widest)) };
}

function wrapTitle(spec: JsonObject): void {
  const title = typeof spec.title === "string" ? { text: spec.title } : spec.title;
  if (!isObject(title)) return;
  const width = Math.max(FULL_WIDTH, Number(spec.width) || 0);
  // Bold letters are wider.
  if (typeof title.text === "string") title.text = wrap(title.text, width, TITLE * 1.13);
  if (typeof title.subtitle === "string") title.subtitle = wrap(title.subtitle, width, LABEL);
  spec.title = title;
}

/** Vega-Lite reads a dot or a bracket in a name as a path, and so misses a column such as "Rev. [EUR]". */
function escapeField(part: JsonObject, fields: Fields): void {
  const escaped = (name: unknown): unknown =>
    typeof name === "string" && fields.has(name) ? name.replace(/[.[\]'"]/g, "\\$&") : name;
  if (escaped(part.field) !== part.field) {
    if (!("title" in part)) part.title = part.field;
    part.field = escaped(part.field);
  }
  for (const key of ["groupby", "fold"]) if (Array.isArray(part[key])) part[key] = part[key].map(escaped);
}
