// Times the indexing of 1,000 pages in the built bot, and searches among 100,000 passages in this process.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { HOUR, MINUTE } from "../../src/lib/limits.ts";
import { openStore, using } from "../../src/store/open.ts";
import { knowledgeOn, startEmbedder } from "../../test/support/knowledge.ts";
import { says, uses } from "../../test/support/model.ts";
import { freshDatabase, POSTGRES_URL } from "../../test/support/postgres.ts";
import { BUILT_BOT } from "../../test/support/team.ts";
import { until } from "../../test/support/until.ts";
import { amount, table, verdict } from "./figures.ts";
import { answerTo, Rig } from "./rig.ts";

const SOURCES = [{ name: "handbook", path: "./handbook" }];
/** SQLite goes last: its file is freed by a later garbage collection, which would count as the next store's stall. */
export const STORES = POSTGRES_URL ? ["PostgreSQL", "SQLite"] : ["SQLite"];
const [VOCABULARY, DIMENSIONS, QUESTIONS, STALL_MS] = [100_000, 384, 200, 250];

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}
const pick = (list) => list[Math.floor(random() * list.length)];

/** As in real text, a word's frequency falls with its rank (Zipf's law), and rarer words are longer. */
const WORDS = Array.from({ length: VOCABULARY }, (_, rank) =>
  Array.from({ length: 2 + Math.round(Math.log2(rank + 1) / 2.5) }, () => pick("abcdefghiklmnoprstuw")).join(""),
);
const word = () => WORDS[Math.floor(VOCABULARY ** random()) - 1];
const words = (length) => Array.from({ length }, word);

/** Each section has 120 words, and so is one passage. Gives a question for each page: six words of a section, and four others. */
function writePages(folder, pages, sections) {
  mkdirSync(join(folder, "handbook"));
  // Both stores get the same pages.
  seed = 7;
  return Array.from({ length: pages }, (_, page) => {
    const texts = Array.from({ length: sections }, () => words(120));
    const body = texts.map((text) => `## ${words(3).join(" ")}\n\n${text.join(" ")}.`).join("\n\n");
    writeFileSync(join(folder, "handbook", `${page}.md`), `# ${words(3).join(" ")}\n\n${body}\n`);
    const text = pick(texts);
    const question = [...Array.from({ length: 6 }, () => pick(text)), ...WORDS.slice(0, 2), ...words(2)].join(" ");
    return { question, wanted: text.slice(0, 8).join(" ") };
  });
}

const cpuSeconds = (pid) =>
  readFileSync(`/proc/${pid}/stat`, "utf8")
    .split(" ")
    .slice(13, 15)
    .reduce((sum, ticks) => sum + ticks / 100, 0);

const row = (name, engine, [wall, cpu], unit, goal?) => [
  ...[name, engine, amount(wall, unit), cpu === undefined ? "" : amount(cpu, unit)],
  ...(goal ? [`at most ${goal} ${unit}`, verdict(wall <= goal)] : ["", ""]),
];

async function indexing(engine, url) {
  return Rig.with("slack", [BUILT_BOT], async ([rig]) => {
    const { team } = rig;
    const [{ question, wanted }] = writePages(team.dir, 1000, 5);
    Object.assign(
      team.env,
      { NODE_OPTIONS: `--import=${new URL("./stall.mjs", import.meta.url)}` },
      url && { DATABASE_URL: url },
    );
    /** From a process's start until `done`. */
    async function timed(knowledge, done) {
      await rig.kill();
      const from = performance.now();
      await rig.start({ servers: [], knowledge });
      await done(rig.bots[0]);
      return [(performance.now() - from) / 1000, cpuSeconds(rig.bots[0].pid)];
    }
    async function stall(bot) {
      bot.output = "";
      bot.signal("SIGUSR2");
      return Number((await until("the figure", () => /longest stall: ([\d.]+) ms/.exec(bot.output)))[1]);
    }
    const answered = () => rig.open().answered;
    await timed([], answered);
    const plain = await timed([], answered);

    let longest = 0;
    const first = await timed(SOURCES, async (bot) => {
      // Loading the program is no part of it.
      await stall(bot);
      await until("the indexing", () => bot.output.includes("The documents were indexed"), 10 * MINUTE);
      longest = await stall(bot);
    });
    await rig.quiet();
    rig.model.script = (request) =>
      request.results.length ? says(answerTo(request)) : uses(["knowledge__search", { query: question }]);
    const again = await timed(SOURCES, answered);
    if (!rig.model.requests.at(-1).results[0].includes(wanted)) throw new Error("The page was not found.");
    return [
      row("From the start until 1,000 pages of 4 KB are indexed", engine, first, "s", 15),
      row("Longest stall meanwhile", engine, [longest], "ms", STALL_MS),
      row(
        "A restart and a search, beyond a restart and a plain answer",
        engine,
        again.map((n, at) => n - plain[at]),
        "s",
        1,
      ),
    ];
  });
}

async function measure(work) {
  const [from, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return [performance.now() - from, (user + system) / 1000];
}

const percentile95 = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length * 0.95)];

async function searching(engine, url, { passages }) {
  const folder = mkdtempSync(join(tmpdir(), "threadling-"));
  const questions = writePages(folder, passages / 25, 25).slice(0, QUESTIONS);
  // The time of a search does not depend on what the vectors mean.
  const embedder = await startEmbedder(() =>
    Array.from({ length: DIMENSIONS }, () => Math.round(200 * random() - 100)),
  );
  const rows = [];
  await using(openStore(url ? { url } : { file: join(folder, "store.db") }), async ({ db }) => {
    for (const [way, model, goal] of [
      ["by words", undefined, 50],
      [`with vectors of ${DIMENSIONS} dimensions`, embedder.model, 250],
    ]) {
      const knowledge = knowledgeOn(db, folder, SOURCES, { model });
      const delays = monitorEventLoopDelay({ resolution: 2 });
      delays.enable();
      const indexed = await measure(() => knowledge.index(undefined, HOUR).then(() => knowledge.search("ready")));
      const times = [];
      let found = 0;
      for (const { question, wanted } of questions) {
        times.push(await measure(async () => (await knowledge.search(question)).includes(wanted) && found++));
      }
      delays.disable();
      await knowledge.stop();
      const slowest = [0, 1].map((at) => percentile95(times.map((time) => time[at])));
      const hits = model ? "" : ` (${found} of ${questions.length} found)`;
      rows.push(
        row(
          `Indexing ${amount(passages)} passages, ${way}`,
          engine,
          indexed.map((ms) => ms / 1000),
          "s",
        ),
        row(`A search among them, 95th percentile${hits}`, engine, slowest, "ms", goal),
        row("Longest stall in both", engine, [delays.max / 1e6], "ms", STALL_MS),
      );
    }
  }).finally(() => Promise.all([embedder.close(), rmSync(folder, { recursive: true })]));
  return rows;
}

/** A Markdown table. PostgreSQL is measured if TEST_POSTGRES_URL is set, and its server's CPU time is not counted. */
const onEachStore = (part) => async (flags) => {
  const rows = [];
  for (const engine of flags.store) {
    const database = engine === "PostgreSQL" ? await freshDatabase() : undefined;
    rows.push(...(await part(engine, database?.url, flags).finally(() => database?.drop())));
  }
  return table(["Figure", "Store", "Time", "CPU time", "Goal", "Result"], rows);
};

export const [indexingPages, searchingPassages] = [indexing, searching].map(onEachStore);
