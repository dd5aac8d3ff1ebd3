// Splits Markdown in a process of its own, so that the peak memory is that of splitting.
// Usage: node split.mjs BUILT_BOT CHARACTERS < SAMPLE
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const { split } = await import(new URL("../reply/split.js", pathToFileURL(process.argv[2])));
const markdown = "".padEnd(Number(process.argv[3]), await text(process.stdin));
const before = process.resourceUsage().maxRSS;
const from = performance.now();
split(markdown, 2000);
const ms = performance.now() - from;
const peak = process.resourceUsage().maxRSS;
console.log(JSON.stringify({ ms, peakMb: peak / 1024, addedMb: (peak - before) / 1024 }));
