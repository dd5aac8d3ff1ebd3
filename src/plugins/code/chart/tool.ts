// Draws a chart in a child process, and returns the picture for the thread.
import { join, relative } from "node:path";
import PQueue from "p-queue";
import sanitize from "sanitize-filename";
import { OutOfBounds, runIsolated } from "../../../lib/isolate.ts";
import { LIMITS } from "../../../lib/limits.ts";
import { head } from "../../../lib/text.ts";
import { isWithin, writeInside } from "../../../lib/workspace.ts";
import type { ToolContext, ToolResult } from "../../../port/index.ts";
import { CHART } from "../limits.ts";
import type job from "./job.ts";
import type { Chart } from "./plain.ts";

const charts = new PQueue({ concurrency: CHART.atOnce });

export async function drawChart(chart: Chart, given: unknown, context: ToolContext): Promise<ToolResult> {
  const { workspace, threadWorkspace, signal } = context;
  if (JSON.stringify(chart.spec).length > CHART.specChars)
    throw new Error(
      `\`spec\` is over ${CHART.specChars} characters. Write the data to a file, and name it in data.url.`,
    );

  const bounds = {
    ms: CHART.ms,
    memoryBytes: CHART.processBytes,
    outputBytes: LIMITS.fileBytes,
    signal,
    flags: ["--disallow-code-generation-from-strings"],
  };
  const { png, notes } = await charts
    .add(() => runIsolated<typeof job>("plugins/code/chart/job.ts", { ...chart, workspace }, bounds), {
      signal,
    })
    .catch((error: unknown) => {
      if (!(error instanceof OutOfBounds)) throw error;
      throw new Error(`The chart was not drawn: ${error.message}. Sum up the data first, and draw fewer points.`);
    });

  const name = `${sanitize(head(String(given ?? "").replace(/\.(png|svg|jpe?g)$/i, ""), 60)).trim() || "chart"}.png`;
  const folder = isWithin(workspace, threadWorkspace) ? relative(workspace, threadWorkspace) : "";
  const path = join(folder, "charts", name);
  await writeInside(workspace, path, png);
  const text = [`The chart goes to the thread, so do not share or link it. A copy is at ${path}.`, ...notes].join("\n");
  return { outcome: "ok", text, files: [{ name, type: "image/png", data: png }] };
}
