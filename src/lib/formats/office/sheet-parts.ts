// What a workbook's package says about its sheets, beyond the cells that SheetJS gives.
import { utils } from "@e965/xlsx";
import { Parser } from "htmlparser2";
import { clip } from "../../text.ts";
import type { Sheet } from "../sheets.ts";
import { lineOf, notShown } from "./marks.ts";
import type { Package } from "./package.ts";
import { attribute, child, descendants, local, parseXml } from "./xml.ts";

export type SheetParts = Pick<Sheet, "hidden" | "hiddenRows" | "ranges" | "notes"> & { hiddenColumns?: number[] };

const NOT_SHOWN: Record<string, string> = {
  chart: "chart",
  chartEx: "chart",
  image: "picture",
  diagramData: "diagram",
  oleObject: "embedded object",
  package: "embedded object",
};
/** A cell that holds a formula and nothing else. With `t="str"`, its result is an empty text. */
const UNCALCULATED = /<c (?![^>]*t="str")[^>]*><f\b[^>]*(?:\/>|>[^<]*<\/f>)(?:<v ?\/>|<v><\/v>)?<\/c>/;

/** In the order of the sheets. */
export function partsOfExcel(file: Package): SheetParts[] {
  if (!file.main.endsWith(".xml")) return [];
  const paths = new Map(file.relations(file.main).map(({ id, path }) => [id, path]));
  return descendants(file.tree(file.main), "sheet").map((sheet) => {
    file.release();
    const path = paths.get(attribute(sheet, "id") ?? "") ?? "";
    const drawings = file.related(path, "drawing");
    const unseen = [path, ...drawings].flatMap((from) =>
      file.relations(from).flatMap(({ type }) => NOT_SHOWN[type] ?? []),
    );
    const boxes = drawings.flatMap((drawing) => descendants(file.tree(drawing), "txBody").map(lineOf));
    const xml = file.bytes(path);
    const margins = descendants(
      parseXml(xml.subarray(xml.lastIndexOf("sheetData")).toString()),
      "oddHeader",
      "oddFooter",
    );
    // An ampersand begins a code for a font, a place or a page number.
    const printed = margins.map((margin) =>
      lineOf(margin)
        .replace(/&("[^"]*"|K\w{6}|\d+|[A-Z])/gi, " ")
        .replaceAll("&&", "&")
        .trim(),
    );
    const quoted = (label: string, texts: string[]): string[] =>
      [...new Set(texts)]
        .filter((text) => text && text !== "Page")
        .map((text) => `${label}: ${JSON.stringify(clip(text, 5000))}.`);
    const isUncalculated = xml.includes("</f>") && UNCALCULATED.test(xml.toString("latin1"));
    const hidesCells = ["1", "true"].some(
      (flag) => xml.includes(`hidden="${flag}"`) || xml.includes(`hidden='${flag}'`),
    );
    return {
      ...(!hidesCells && { hiddenRows: [], hiddenColumns: [] }),
      ranges: file.related(path, "table").flatMap((part) => {
        const { ref, headerRowCount, totalsRowCount } = child(file.tree(part), "table")?.attribs ?? {};
        if (!ref || headerRowCount === "0") return [];
        const { s, e } = utils.decode_range(ref);
        return { ref, top: s.r, bottom: e.r, left: s.c, right: e.c, hasTotals: Number(totalsRowCount) > 0 };
      }),
      notes: [
        ...quoted("A text box says", boxes),
        ...quoted("The page header or footer says", printed),
        ...(isUncalculated
          ? ["Some formulas were saved without a result, and read as empty. A spreadsheet program saves them with one."]
          : []),
        ...notShown(unseen),
      ],
    };
  });
}

const MAX_HIDDEN_RUN = 10_000;

/** In the order of the sheets. All cells are in this one part, which is too large for a tree. */
export function partsOfOpenDocument(file: Package): SheetParts[] {
  const sheets: { hidden: boolean; hiddenRows: number[]; hiddenColumns: number[]; unseen: string[] }[] = [];
  const hiddenStyles = new Set<string | undefined>();
  let style: string | undefined;
  let next = { row: 0, column: 0 };
  const parser = new Parser(
    {
      onopentag(tag, attributes) {
        const [name, sheet] = [local(tag), sheets.at(-1)];
        if (name === "style") style = attributes["style:name"];
        if (name === "table-properties" && attributes["table:display"] === "false") hiddenStyles.add(style);
        if (name === "table") {
          sheets.push({
            hidden: hiddenStyles.has(attributes["table:style-name"]),
            hiddenRows: [],
            hiddenColumns: [],
            unseen: [],
          });
          next = { row: 0, column: 0 };
        }
        if (name === "frame" || name === "custom-shape") sheet?.unseen.push("drawing");
        if (name !== "table-row" && name !== "table-column") return;
        const axis = name === "table-row" ? "row" : "column";
        const count = Number(attributes[`table:number-${axis}s-repeated`] ?? 1);
        const list = axis === "row" ? sheet?.hiddenRows : sheet?.hiddenColumns;
        if (/collapse|filter/.test(attributes["table:visibility"] ?? ""))
          for (let n = 0; n < Math.min(count, MAX_HIDDEN_RUN); n++) list?.push(next[axis] + n);
        next[axis] += count;
      },
    },
    { xmlMode: true },
  );
  parser.end(file.bytes("content.xml").toString("latin1"));
  return sheets.map(({ unseen, ...parts }) => ({ ...parts, notes: notShown(unseen) }));
}
