import { cpus, totalmem } from "node:os";
import { Option, program } from "commander";
import { explain } from "../../src/lib/errors.ts";
import { PLATFORMS } from "../../test/support/team.ts";
import { atLeast, readFlags } from "../soak/flags.ts";
import { scripts } from "./code.ts";
import { commands } from "./commands.ts";
import { consolePages } from "./console.ts";
import { delegate } from "./delegate.ts";
import { documents } from "./documents.ts";
import { SPEED_HEADER, table } from "./figures.ts";
import { indexingPages, STORES, searchingPassages } from "./knowledge.ts";
import { answers } from "./knowledge-answers.ts";
import { LIMITS_HEADER, limits } from "./limits.ts";
import { MAXIMA_CAPS, MAXIMA_HEADER, maxima } from "./maxima.ts";
import { openApi } from "./openapi.ts";
import { past } from "./past.ts";
import { replicas, takeover } from "./replicas.ts";
import { reports } from "./reports.ts";
import { burst, turns } from "./speed.ts";
import { statements } from "./statements.ts";
import { store } from "./store.ts";
import { waits } from "./waits.ts";
import { defaults, library } from "./weight.ts";

const SPEED = { turns, burst, defaults, statements, store, past, waits, delegate, replicas, takeover };
const SECTIONS = [
  ...Object.keys(SPEED),
  "library",
  "code",
  "openapi",
  "documents",
  "indexing",
  "search",
  "answers",
  "console",
  "commands",
  "reports",
  "limits",
  "maxima",
];

const flags = readFlags(
  program
    .description("Measures the built bot beside a stateless baseline, against stand-ins, and prints Markdown tables.")
    .addOption(new Option("--platform <names...>", "the limits use the first").choices(PLATFORMS).default(PLATFORMS))
    .addOption(new Option("--section <names...>", "what to measure").choices(SECTIONS).default(SECTIONS))
    .option("--turns <n>", "tasks behind the median of a turn", atLeast(1), 15)
    .option("--runs <n>", "restarts, bursts and large inputs behind their medians", atLeast(1), 3)
    .option("--only <pattern>", "the maxima whose names match")
    .option("--burst <n>", "tasks at once; the replicas get three times as many", atLeast(1), 200)
    .addOption(new Option("--store <names...>", "for the indexing and the search").choices(STORES).default(STORES))
    .option("--passages <n>", "behind the times of a search", atLeast(25), 100_000)
    .option("--openapi <files...>", "further OpenAPI documents, such as GitHub's", [])
    .option("--xquad <folder>", "holds xquad.en.json and others, for the answers")
    .option("--embeddings <url>", "the base of an embedding server, for the answers")
    .option("--embedding-model <id>", "its model", "all-MiniLM-L6-v2")
    .option("--threads <n>", "in the full store", atLeast(20), 100_000),
);
if (process.platform !== "linux") program.error("The benchmark reads memory from /proc, so it needs Linux.");

try {
  const machine = `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(`Medians against stand-ins, on ${machine}, Node ${process.versions.node}.`);
  console.log('"Beside" is the baseline, unless the row names something else.');
  const sections = Object.keys(SPEED).filter((name) => flags.section.includes(name));
  for (const platform of sections.length ? flags.platform : []) {
    const rows = [];
    for (const section of sections) {
      console.error(`Measuring ${section} on ${platform}`);
      rows.push(...(await SPEED[section](platform, flags)));
    }
    console.log(`\n## Speed on ${platform}\n\n${table(SPEED_HEADER, rows)}`);
  }
  const others = {
    library: async () => table(SPEED_HEADER, await library(flags)),
    code: scripts,
    openapi: () => openApi(flags),
    documents: () => documents(flags),
    indexing: () => indexingPages(flags),
    search: () => searchingPassages(flags),
    answers: () => answers(flags),
    console: consolePages,
    reports: () => reports(flags),
    commands: () => commands(flags),
  };
  for (const [name, measure] of Object.entries(others)) {
    if (flags.section.includes(name)) console.log(`\n## The ${name}\n\n${await measure()}`);
  }
  if (flags.section.includes("limits")) {
    const [platform] = flags.platform;
    console.error(`Measuring limits on ${platform}`);
    console.log(`\n## Limits on ${platform}\n\n${table(LIMITS_HEADER, await limits(platform, flags))}`);
    console.log("\nIn brackets: the MB that the input added to the peak.");
  }
  for (const platform of flags.section.includes("maxima") ? flags.platform : []) {
    console.log(
      `\n## Maxima on ${platform}\n\n${table(MAXIMA_HEADER, await maxima(platform, flags))}\n\n${MAXIMA_CAPS}`,
    );
  }
  process.exit(0);
} catch (error) {
  console.error(explain(error));
  process.exit(1);
}
