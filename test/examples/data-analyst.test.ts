import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect } from "vitest";
import { readSheets } from "../../src/lib/formats/sheets.ts";
import { writeSheets } from "../../src/plugins/code/script/write-sheets.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";
import { until } from "../support/until.ts";

const FOLDER = "examples/data-analyst";
const SALES = [
  ["Sales by region"],
  [],
  ["Region", "Q2", "Q3"],
  ["North", 200, 220],
  ["South", 80, 120],
  ["West", 400, 380],
  ["Total", 680, 720],
];
const CHART = {
  title: "South grew most",
  data: { url: "growth.xlsx#Growth" },
  mark: "bar",
  encoding: { x: { field: "Region" }, y: { field: "Growth", type: "quantitative", axis: { format: "%" } } },
};

const script = (path) => `
  const rows = files.table(${JSON.stringify(path)}).map(({ Region, Q2, Q3 }) => ({ Region, Growth: (Q3 - Q2) / Q2 }));
  rows.sort((a, b) => b.Growth - a.Growth);
  files.writeTable("growth.xlsx", { Growth: rows });
  return rows[0].Region + " grew by " + rows[0].Growth.toLocaleString("en", { style: "percent" });`;

onBothPlatforms((test) => {
  test("an attached workbook becomes an answer, a chart and a new workbook, with no approval", async ({ team }) => {
    team.model.script = ({ text, results }) => {
      if (results.length === 0) return uses(["code__run", { code: script(/[\w./-]+\/sales\.xlsx/.exec(text)[0]) }]);
      if (results.length > 1) return says(results[0].split("\n")[0]);
      return uses(["code__chart", { spec: CHART, name: "growth" }], ["share_file", { path: "growth.xlsx" }]);
    };
    copyFileSync(join(FOLDER, "AGENTS.md"), join(team.dir, "AGENTS.md"));
    await team.start(JSON.parse(readFileSync(join(FOLDER, "agent.json"), "utf8")));

    const data = Buffer.from(await writeSheets("sales.xlsx", [{ grid: SALES }]));
    const thread = team.mention("Which region grew most? Chart it.", { files: [{ name: "sales.xlsx", data }] });
    await thread.shows("South grew by 50%");
    expect(team.model.requests[0].text).toContain("Work out every figure with a script");

    const uploads = () => thread.messages.flatMap(({ files }) => files);
    const upload = (name) => until(name, () => uploads().find((file) => file.name === name));
    expect(await sharp((await upload("growth.png")).data).metadata()).toMatchObject({ format: "png" });
    const grid = [
      ["Region", "Growth"],
      ["South", 0.5],
      ["North", 0.1],
      ["West", -0.05],
    ];
    expect(await readSheets((await upload("growth.xlsx")).data)).toMatchObject([{ name: "Growth", grid }]);
  });
});
