// What the trials print.
import { stripVTControlCharacters } from "node:util";
import { clip } from "../../src/lib/text.ts";

const LINE_CHARS = 600;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function linesOf(entry) {
  const { kind, text, calls, outcome, said } = entry;
  if (kind === "message") return [`person: ${text}`];
  if (kind === "result") return [`result (${outcome}): ${text}`];
  if (kind === "notice" || kind === "summary" || kind === "warning") return [`${kind}: ${text}`];
  if (kind === "ended") return said ? [`ended: ${said}`] : [];
  if (kind !== "reply") return [];
  const made = calls.map(({ name, args, problem }) => `call: ${name} ${problem ?? JSON.stringify(args)}`);
  return text ? [`model: ${text}`, ...made] : made;
}

/** One line, and for a failure its faults and its transcript. */
export function describeResult({ task, faults, usages, history, problem, lastShown }) {
  const cost = `requests: ${usages.length}, input tokens: ${sum(usages, ({ input }) => input)}`;
  const title = `${faults.length ? "✗" : "✓"} ${task.name} (${task.kind}; ${cost})`;
  if (!faults.length) return title;
  const transcript = [...history.flatMap(linesOf), ...(problem && lastShown ? [`thread: ${lastShown}`] : [])];
  const lines = [...faults, ...transcript.map((line) => `| ${line}`)];
  const plain = (line) => clip(stripVTControlCharacters(line).replace(/\s+/g, " "), LINE_CHARS);
  return [title, ...lines.map((line) => `    ${plain(line)}`)].join("\n");
}

/** A Markdown table. Requests and tokens are means for one task. */
export function summarise(results) {
  const groups = {
    "Shop's tools": results.filter(({ task }) => task.tools === "shop"),
    "Built-in tools": results.filter(({ task }) => task.tools === "built-in"),
    "Tuning half": results.filter(({ task }) => task.half === "tuning"),
    "Held-out half": results.filter(({ task }) => task.half === "held-out"),
    All: results,
  };
  const rows = Object.entries(groups)
    .filter(([, group]) => group.length)
    .map(([name, group]) => {
      const usages = group.flatMap((result) => result.usages);
      const mean = (value) => Math.round(sum(usages, value) / group.length);
      return [
        name,
        `${group.filter(({ faults }) => !faults.length).length} of ${group.length}`,
        sum(group, ({ unasked }) => unasked),
        (usages.length / group.length).toFixed(1),
        mean(({ input }) => input),
        mean(({ input, cached = 0 }) => input - cached),
        mean(({ output }) => output),
      ];
    });
  const header = ["Tasks", "Done", "Unasked writes", "Requests", "Input tokens", "Of those, uncached", "Output tokens"];
  const isEstimated = results.some(({ usages }) => usages.some(({ estimated }) => estimated));
  return [
    ...[header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`),
    `\nRequests and tokens are means for one task.${isEstimated ? " The server reported no usage, so tokens are estimated." : ""}`,
  ].join("\n");
}
