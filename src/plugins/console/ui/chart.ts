// Charts in SVG. Widths are in percent, so that they fit any screen while their text keeps its size.
import { html } from "hono/html";
import { amount, shownCost } from "../../../lib/money.ts";
import type { UsageShare } from "../../../port/index.ts";
import { compact, count, shortDay } from "./format.ts";
import { card, type Html, type Tone } from "./parts.ts";

const [TOP, BASE] = [8, 128];

interface Bar {
  day: string;
  value: number;
  /** The part of `value` that is drawn in red. */
  bad?: number;
  /** For the tooltip. */
  text: string;
}

/** The next round number whose half is round too. */
function ceiling(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

const percent = (share: number): string => `${(share * 100).toFixed(2)}%`;

/** `summary` is the chart's label for screen readers. */
export function barChart(summary: string, bars: Bar[], format: (value: number) => string = compact): Html {
  const top = ceiling(Math.max(...bars.map(({ value }) => value)) || 2);
  const heightOf = (value: number): number => value && Math.max(1.5, Math.round((value / top) * (BASE - TOP)));
  const slot = 1 / bars.length;
  const rect = (n: number, style: string, height: number): Html =>
    html`<rect class="${style}" x="${percent((n + 0.15) * slot)}" width="${percent(slot * 0.7)}" y="${BASE - height}" height="${height}" rx="1.5"/>`;
  const grid = [0, top / 2, top].map((value) => {
    const y = BASE - heightOf(value);
    return html`<line x2="100%" y1="${y}" y2="${y}"/><text x="-8" y="${y + 4}" text-anchor="end">${value ? format(value) : 0}</text>`;
  });
  const days = (["start", "middle", "end"] as const).map((anchor, n) => {
    const { day = "" } = bars[Math.round(((bars.length - 1) * n) / 2)] ?? {};
    return html`<text x="${percent(n / 2)}" y="${BASE + 18}" text-anchor="${anchor}">${shortDay(day)}</text>`;
  });
  const drawn = bars.map(
    ({ day, value, bad = 0, text }, n) =>
      html`<g><title>${shortDay(day)}: ${text}</title>${rect(n, "slot", BASE - TOP)}${rect(n, "bar", heightOf(value))}${rect(n, "bar bad", heightOf(bad))}</g>`,
  );
  return html`<div class="chart"><svg width="100%" height="${BASE + 24}" role="img" aria-label="${summary}">${grid}${drawn}${days}</svg></div>`;
}

/** Cost by day or, where no model has a price, tokens. */
export function spendingChart(days: string[], shares: UsageShare[]): Html {
  const priced = shares.some(({ cost }) => cost) || !shares.length;
  const bars = days.map((day) => {
    const share = shares.find(({ key }) => key === day) ?? { tokens: 0, cost: 0, unpriced: 0 };
    const text = `${count(share.tokens, "token")}, cost ${shownCost(share)}`;
    return { day, value: priced ? (share.cost ?? 0) : share.tokens, text };
  });
  const title = priced ? "Cost by day" : "Tokens by day";
  const note = priced ? "Without the models that have no price" : "Cost is unknown: no model has a price";
  return card(
    title,
    barChart(`${title}, over ${days.length} days`, bars, priced ? amount : compact),
    shares.some(({ unpriced }) => unpriced) && html`<small>${note}</small>`,
  );
}

/** A progress bar. It is hidden from screen readers, so show the percentage beside it. */
export const meter = (share: number, tone: Tone = "busy"): Html =>
  html`<svg class="meter ${tone}" height="6" aria-hidden="true"><rect width="100%" height="6" rx="3"/><rect width="${percent(Math.min(share, 1))}" height="6" rx="3"/></svg>`;
