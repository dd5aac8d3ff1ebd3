// Sizes and colours under which a chart reads well on a phone.
import type { JsonObject } from "../../../port/index.ts";
import { FONT } from "./text.ts";

/** Sizes are in points. */
export const LABEL = 15;
export const LINE = 18;
export const TITLE = 20;
export const WIDTH = 440;
/** The width of the whole picture, including its axes. */
export const FULL_WIDTH = 520;
export const LABEL_LIMIT = 220;
const INK = "#222";

interface Layout {
  width: number;
  height: number;
  /** The room for each category on y. */
  step: number;
  /** The width of a bar on a temporal axis. */
  barWidth?: number;
}

/** A Vega-Lite `config`. */
export function themeOf({ width, height, step, barWidth }: Layout): JsonObject {
  const text = { labelFontSize: LABEL, titleFontSize: LABEL, labelColor: INK, titleColor: INK };
  return {
    font: FONT,
    padding: 16,
    background: "white",
    view: { continuousWidth: width, continuousHeight: height, discreteWidth: width, step, stroke: null },
    title: { fontSize: TITLE, subtitleFontSize: LABEL, anchor: "start", offset: 16, color: INK, subtitlePadding: 6 },
    axis: {
      ...text,
      titlePadding: 10,
      labelPadding: 5,
      labelLineHeight: LINE,
      labelLimit: LABEL_LIMIT,
      gridColor: "#e6e6e6",
    },
    axisQuantitative: { tickCount: 5, labelSeparation: 8 },
    axisTemporal: { tickCount: 6, labelSeparation: 10, grid: false },
    axisXDiscrete: { labelAngle: -45, labelOverlap: "greedy" },
    legend: {
      ...text,
      orient: "bottom",
      labelLimit: FULL_WIDTH - 60,
      titleLimit: WIDTH,
      symbolSize: 180,
      columnPadding: 16,
    },
    header: text,
    facet: { columns: 2 },
    ...(barWidth && { bar: { continuousBandSize: barWidth } }),
    line: { strokeWidth: 3 },
    point: { size: 70, filled: true },
    circle: { size: 70 },
    arc: { stroke: "white", strokeWidth: 1.5 },
    text: { fontSize: LABEL - 1, color: INK },
  };
}
