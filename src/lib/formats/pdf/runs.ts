// PDF.js's text items as runs: pieces of text with a place, in a frame where they read from left to right.

export interface Span {
  left: number;
  right: number;
}

export interface Run extends Span {
  text: string;
  /** Of the baseline, from the top down. */
  y: number;
  /** The font's size, which is the unit "em". */
  size: number;
  /** The run's position in drawing order, which is usually, but not always, reading order. */
  order: number;
  isSeam?: boolean;
  shift?: "raised" | "lowered";
}

export interface TextItem {
  str: string;
  dir: string;
  width: number;
  height: number;
  transform: number[];
  /** Whether the item starts at a seam: it was drawn by its own operation, with no typed space before it. */
  isSeam?: boolean;
}

/** In degrees. The lines of a scan that went through OCR are never quite parallel. */
const SKEW = 4;
const IDEOGRAPH = /^[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\ufe10-\ufe4f\uff01-\uff5e]$/u;
const MARK_CHARS = 12;

export const charsIn = (pieces: { text: string }[]): number => pieces.reduce((sum, { text }) => sum + text.length, 0);
export const overlap = (a: Span, b: Span): number => Math.min(a.right, b.right) - Math.max(a.left, b.left);
export const spanOf = (spans: Span[]): Span => ({
  left: spans.reduce((least, { left }) => Math.min(least, left), Infinity),
  right: spans.reduce((most, { right }) => Math.max(most, right), -Infinity),
});
export const shareOf = <T>(all: T[], test: (one: T) => boolean): number => all.filter(test).length / (all.length || 1);

/** Vertical writing is laid out like text that is turned clockwise. */
const angleOf = ({ dir, transform: [a = 1, b = 0] }: TextItem): number =>
  (Math.atan2(b, a) * 180) / Math.PI - (dir === "ttb" ? 90 : 0);

/** Browsers draw vertical writing as upright letters, each one em below the last. */
function asVertical(item: TextItem, neighbours: (TextItem | undefined)[]): TextItem {
  if (item.dir !== "ltr" || !IDEOGRAPH.test(item.str)) return item;
  const [size = 0, , , , x = 0, y = 0] = item.transform;
  const isStacked = ({ str, transform: [, , , , left = 0, level = 0] }: TextItem): boolean =>
    IDEOGRAPH.test(str) && Math.abs(left - x) < size / 10 && Math.abs(Math.abs(level - y) - size) < size / 10;
  return neighbours.some((other) => other && isStacked(other)) ? { ...item, dir: "ttb", height: size } : item;
}

function runOf(item: TextItem, order: number, angle: number): Run {
  const [a = 0, b = 0, c = 0, d = 0, x = 0, y = 0] = item.transform;
  const [cos, sin] = [Math.cos((angle * Math.PI) / 180), Math.sin((angle * Math.PI) / 180)];
  const left = x * cos + y * sin;
  const length = Math.abs(item.dir === "ttb" ? item.height : item.width);
  const size = Math.abs(a * d - b * c) / Math.hypot(a, b) || 1;
  return { text: item.str.trim(), left, right: left + length, y: x * sin - y * cos, size, order, isSeam: item.isSeam };
}

/** One list for each direction of writing, the longest first. */
export function runsByDirection(items: TextItem[]): Run[][] {
  const groups: { angle: number; runs: Run[] }[] = [];
  const visible = items
    .filter(({ str }) => str.trim())
    .map((item, order, all) => ({ item: asVertical(item, [all[order - 1], all[order + 1]]), order }));
  // A long item gives the most exact angle.
  for (const { item, order } of visible.sort((a, b) => b.item.str.length - a.item.str.length)) {
    const angle = angleOf(item);
    const known = groups.find((group) => Math.abs(((angle - group.angle + 900) % 360) - 180) < SKEW);
    const group = known ?? { angle, runs: [] };
    if (!known) groups.push(group);
    group.runs.push(runOf(item, order, group.angle));
  }
  const [main, ...others] = groups.sort((a, b) => charsIn(b.runs) - charsIn(a.runs));
  if (!main) return [];
  const apart = others.filter(({ angle, runs }) => {
    if (Math.abs(angle - main.angle - 90) > SKEW || !areHeadings(runs)) return true;
    main.runs.push(...asHeadings(runs));
    return false;
  });
  return [main, ...apart].map(({ runs }) => withShifts(runs));
}

/** Whether these are short rotated texts side by side, as the headings of narrow columns are. */
const areHeadings = (runs: Run[]): boolean =>
  runs.length > 1 && runs.every((run) => run.text.length < 40 && overlap(run, runs[0] ?? run) > 0);

function asHeadings(runs: Run[]): Run[] {
  const y = -spanOf(runs).left;
  return runs.map((run) => ({ ...run, left: run.y - run.size * 0.6, right: run.y, y }));
}

/** Moves exponents, footnote marks and indices onto the baseline of the text that they touch. */
function withShifts(runs: Run[]): Run[] {
  const sorted = runs.toSorted((a, b) => a.y - b.y);
  const indexOf = new Map(sorted.map((run, index) => [run, index]));
  // From the left, so that the second piece of a mark finds the first.
  const marks = runs.filter(({ text }) => text.length <= MARK_CHARS).sort((a, b) => a.left - b.left);
  const moved = new Map<Run, Run>();
  for (const run of marks) {
    const index = indexOf.get(run) ?? 0;
    for (const other of sorted.slice(Math.max(0, index - 150), index + 150)) {
      const [gap, follows] = [-overlap(run, other) / other.size, other.left < run.left];
      if (other === run || gap > 0.4 || (gap < -0.3 && (!follows || run.left < other.right - other.size))) continue;
      const host = moved.get(other) ?? other;
      const [rise, scale] = [(host.y - run.y) / host.size, run.size / host.size];
      const isSmaller = scale > 0.4 && scale < 0.9;
      // A mark of full size must be a figure that touches the text before it.
      const isFigure = Math.abs(scale - 1) <= 0.1 && follows && Math.abs(gap) < 0.1 && /^[-−]?\d\d?$/.test(run.text);
      const isRaised = rise > 0.15 && rise < 0.7 && (isSmaller || (isFigure && rise > 0.25 && !host.shift));
      if (!isRaised && !(isSmaller && follows && rise < -0.07 && rise > -0.45)) continue;
      moved.set(run, { ...run, y: host.y, size: host.size, shift: isRaised ? "raised" : "lowered" });
      break;
    }
  }
  return runs.map((run) => moved.get(run) ?? run);
}
