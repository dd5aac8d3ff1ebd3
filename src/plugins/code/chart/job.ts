// Draws one chart, in a process of its own.
import * as vega from "vega";
import { expressionInterpreter } from "vega-interpreter";
import { compile, type TopLevelSpec } from "vega-lite";
import { explain } from "../../../lib/errors.ts";
import { clip } from "../../../lib/text.ts";
import type { JsonObject } from "../../../port/index.ts";
import { checkFields, checkMarks, fieldsOf, loadData } from "./data.ts";
import { type Chart, encodingOf } from "./plain.ts";
import { toPng } from "./png.ts";
import { applyStyle } from "./style.ts";
import { widthOf, wrap } from "./text.ts";

interface SceneNode {
  role?: string;
  marktype?: string;
  items?: SceneNode[];
}

type TextItem = { fontSize?: number; fontWeight?: string | number };
const { textMetrics } = vega as unknown as { textMetrics: { width(item: TextItem, text: unknown): number } };

const MAX_NOTES = 10;
const refuse = (): Promise<never> => Promise.reject(new Error("a chart loads only the files in data.url"));
/** A `sanitize` that rejects would crash Vega at an `href`. */
const loader: vega.Loader = { load: refuse, http: refuse, file: refuse, sanitize: async () => ({ href: "" }) };

export default async function job({ spec, plain, workspace }: Chart & { workspace: string }): ReturnType<typeof toPng> {
  // Else "2024-03-01" would be drawn in February, west of Greenwich.
  process.env.TZ = "UTC";
  checkMarks(spec);
  const notes = await loadData(spec, workspace);
  const fields = fieldsOf(spec);
  if (plain) spec.encoding = encodingOf(plain, fields ?? new Map());
  if (fields) notes.push(...checkFields(spec, fields));
  const style = applyStyle(spec, fields ?? new Map());
  notes.push(...style.notes);

  const { svg, scene, warnings } = await toSvg(spec, style.config).catch((error: unknown) => {
    throw new Error(`The spec is not valid Vega-Lite: ${clip(explain(error), 500)}`);
  });
  if (!hasMarks(scene)) {
    const advice = "Check that its filters leave some rows, and that its fields have values of their types.";
    throw new Error(["The chart is empty.", advice, ...warnings, ...notes].slice(0, MAX_NOTES).join("\n"));
  }
  const picture = await toPng(svg);
  return { png: picture.png, notes: [...new Set([...picture.notes, ...notes, ...warnings])].slice(0, MAX_NOTES) };
}

async function toSvg(spec: JsonObject, config: object): Promise<{ svg: string; scene: SceneNode; warnings: string[] }> {
  const warnings: string[] = [];
  const errors: string[] = [];
  const logger = vega.logger(vega.Warn, undefined, (_method, level, args) => {
    const text = clip([...args].map(explain).join(" "), 300);
    // Vega-Lite only warns of an unknown aggregate, and then draws something else.
    (level === "ERROR" || text.startsWith("Invalid") ? errors : warnings).push(text);
  });
  vega.expressionFunction("wrap", wrap);
  textMetrics.width = ({ fontSize = 11, fontWeight }, text) =>
    widthOf(String(text ?? ""), fontSize) * (fontWeight === "bold" ? 1.13 : 1);

  const compiled = compile(spec as unknown as TopLevelSpec, { config, logger }).spec;
  // With `ast`, expressions are interpreted, and never become JavaScript.
  const runtime = vega.parse(compiled, undefined, { ast: true });
  const view = new vega.View(runtime, { renderer: "none", expr: expressionInterpreter, loader, logger });
  const svg = await view.toSVG();
  if (errors[0]) throw new Error(errors[0]);
  return { svg, scene: (view.scenegraph() as unknown as { root: SceneNode }).root, warnings };
}

const hasMarks = ({ role, marktype, items = [] }: SceneNode): boolean =>
  role === "mark" && marktype !== "group" ? items.length > 0 : items.some(hasMarks);
