const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Measures each subject in turn, again and again, so that all meet the same machine. Gives each one's medians. */
export async function interleave(subjects, times, measure) {
  const samples = subjects.map(() => []);
  for (let time = 0; time < times; time++) {
    for (const [n, subject] of subjects.entries()) samples[n].push(await measure(subject));
  }
  return samples.map((runs) =>
    Object.fromEntries(Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))])),
  );
}

export const both = (figures, key) => figures.map((figure) => figure[key]);

export function amount(value, unit = "") {
  const digits = value < 100 ? 1 : 0;
  return `${value.toLocaleString("en", { maximumFractionDigits: digits })} ${unit}`.trim();
}

export const ratio = (value, base) => `${(value / base).toFixed(2)}×`;
export const verdict = (met) => (met ? "met" : "**not met**");

export const SPEED_HEADER = ["Figure", "Threadling", "Beside", "Ratio", "Goal", "Result"];

/** A row whose goal, if it has one, is at most `times` the base. */
export const relative = (name, [value, base], unit, times?) => [
  name,
  amount(value, unit),
  amount(base, unit),
  ratio(value, base),
  ...(times ? [`at most ${times}×`, verdict(value <= base * times)] : ["", ""]),
];

/** A row whose goal, if it has one, does not depend on the base. */
export const absolute = (name, [value, base], goal?, met?) => [
  name,
  amount(value),
  base === undefined ? "" : amount(base),
  "",
  ...(goal ? [goal, verdict(met)] : ["", ""]),
];

export const table = (header, rows) =>
  [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
