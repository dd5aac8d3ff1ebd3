// The arguments of a chart. A plain one needs no Vega-Lite: its spec is made here.
import { z } from "zod";
import { optionalText } from "../../../lib/arguments.ts";
import { parseJson } from "../../../lib/text.ts";
import type { JsonObject } from "../../../port/index.ts";
import type { Fields } from "./data.ts";
import { isObject, marksOf } from "./spec.ts";

const MARKS = { bar: "bar", line: "line", pie: "arc", scatter: "point" };
const EXAMPLE = '{"type": "bar", "labels": ["May", "June"], "values": [3, 5]}';

export const chartParameters = z.object({
  type: z.enum(["bar", "line", "pie", "scatter"]).optional(),
  labels: z.array(z.coerce.string()).optional(),
  values: z.array(z.number()).optional(),
  file: optionalText(1000).describe("Path, or path#Sheet"),
  x: optionalText(200),
  y: optionalText(200),
  title: optionalText(200),
  // Some models send an object as its JSON text, and null for what they leave out.
  spec: z.unknown().meta({ type: "object", description: "Instead, any Vega-Lite; data.url is a file" }).optional(),
  name: z.unknown().meta({ type: "string" }).optional(),
});

interface Plain {
  type: keyof typeof MARKS;
  x?: string;
  y?: string;
}

/** With `plain`, the spec gets its encoding once its data is loaded. */
export interface Chart {
  spec: JsonObject;
  plain?: Plain;
}

export function chartOf(args: z.output<typeof chartParameters>): Chart {
  const { type = "bar", labels = [], values = [], file, x, y, title } = args;
  const spec = typeof args.spec === "string" ? parseJson(args.spec) : args.spec;
  const isPlain = values.length > 0 || file;
  if (isObject(spec) && ((spec.data && marksOf(spec).length) || !isPlain))
    return { spec: { ...(title && { title }), ...spec } };
  if (!isPlain)
    throw new Error(
      `Give \`labels\` and \`values\`, as in ${EXAMPLE}, or a table's \`file\`, or a Vega-Lite \`spec\`.`,
    );

  const base = { ...(title && { title }), mark: MARKS[type] };
  if (file && !values.length) return { spec: { ...base, data: { url: file } }, plain: { type, x, y } };
  if (labels.length !== values.length)
    throw new Error(`Give one of \`labels\` for each of \`values\`, as in ${EXAMPLE}.`);
  const [label, value] = x && y && x !== y ? [x, y] : ["label", "value"];
  const rows = labels.map((text, n) => ({
    [label]: type === "scatter" && text && !Number.isNaN(Number(text)) ? Number(text) : text,
    [value]: values[n],
  }));
  return { spec: { ...base, data: { values: rows } }, plain: { type, x: label, y: value } };
}

/** By default `x` is the first column, and `y` the only other that holds numbers. Bars and slices of one label add up. */
export function encodingOf(plain: Plain, fields: Fields): JsonObject {
  const names = [...fields.keys()];
  const { type, x = names.find((name) => name !== plain.y) } = plain;
  const holdsNumbers = (name: string): boolean => [...(fields.get(name) ?? [])].some((one) => typeof one === "number");
  const numeric = names.filter((name) => name !== x && holdsNumbers(name));
  const y = plain.y ?? (numeric.length === 1 ? numeric[0] : undefined);
  if (!x || !y) throw new Error(`Give \`x\` and \`y\`, from the columns ${JSON.stringify(names.slice(0, 50))}.`);
  const addsUp = type === "bar" || type === "pie";
  const label = { field: x, ...(addsUp && { type: "nominal" }) };
  const value = { field: y, type: "quantitative", title: y, ...(addsUp && { aggregate: "sum" }) };
  return type === "pie" ? { color: label, theta: value } : { x: label, y: value };
}
