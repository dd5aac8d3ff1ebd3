// How often a search result holds the answer, on XQuAD or any other files in SQuAD's format.
// XQuAD is by Mikel Artetxe, Sebastian Ruder and Dani Yogatama, under CC BY-SA 4.0: github.com/google-deepmind/xquad.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HOUR } from "../../src/lib/limits.ts";
import { openStore, using } from "../../src/store/open.ts";
import { knowledgeOn } from "../../test/support/knowledge.ts";
import { amount, table, verdict } from "./figures.ts";

const GOAL = 97;
/** A result must also hold this much of the text before the answer, since a short answer occurs in many places. */
const CONTEXT_CHARS = 12;

const squeeze = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");
const longWords = (text) => text.toLowerCase().match(/\p{L}{4,}/gu) ?? [];

/** At most a third of the question's words of four letters or more are in its paragraph. */
function sharesFew(question, context) {
  const [asked, there] = [longWords(question), new Set(longWords(context))];
  return asked.length >= 3 && asked.filter((word) => there.has(word)).length <= asked.length / 3;
}

const questionsIn = (articles) =>
  articles
    .flatMap(({ paragraphs }) => paragraphs)
    .flatMap(({ context, qas }) =>
      qas.map(({ question, answers: [{ text, answer_start: at }] }) => ({
        question,
        wanted: squeeze(context.slice(Math.max(0, at - CONTEXT_CHARS), at + text.length)),
        isHard: sharesFew(question, context),
      })),
    );

/** Each article is one document. Gives the questions, each with whether its result and its first passage held the answer. */
async function ask(articles, model) {
  const folder = mkdtempSync(join(tmpdir(), "threadling-"));
  for (const [n, { paragraphs }] of articles.entries()) {
    writeFileSync(join(folder, `${n}.md`), paragraphs.map(({ context }) => context).join("\n\n"));
  }
  return using(openStore({ file: ":memory:" }), async ({ db }) => {
    const knowledge = knowledgeOn(db, folder, [{ name: "xquad", path: "." }], { model });
    await knowledge.index(undefined, HOUR);
    const asked = [];
    for (const one of questionsIn(articles)) {
      const text = await knowledge.search(one.question);
      if (text.startsWith("[")) throw new Error(`A search was not whole: ${text.split("\n")[0]}`);
      const holds = (part) => squeeze(part).includes(one.wanted);
      asked.push({ ...one, inResult: holds(text), inFirst: holds(text.split("\n\nDocument: ")[0]) });
    }
    await knowledge.stop();
    return asked;
  }).finally(() => rmSync(folder, { recursive: true }));
}

const share = (asked, key) => (100 * asked.filter((one) => one[key]).length) / asked.length;

export async function answers({ xquad, embeddings, embeddingModel }) {
  if (!xquad) return "Not measured: give a folder with XQuAD's files as `--xquad`.";
  const ways = {
    words: undefined,
    ...(embeddings && { "words and meaning": { id: embeddingModel, endpointUrl: embeddings } }),
  };
  const rows = [];
  for (const file of readdirSync(xquad).filter((name) => name.endsWith(".json"))) {
    const { data } = JSON.parse(readFileSync(join(xquad, file), "utf8"));
    const language = file.split(".").at(-2);
    for (const [way, model] of Object.entries(ways)) {
      const asked = await ask(data, model);
      const row = (name, some, result = "") => [
        ...[name, amount(some.length), way],
        ...["inResult", "inFirst"].map((key) => `${share(some, key).toFixed(1)}%`),
        result,
      ];
      rows.push(row(language, asked, /^(en|zh)$/.test(language) ? verdict(share(asked, "inResult") >= GOAL) : ""));
      if (language === "en")
        rows.push(
          row(
            "en, sharing few words",
            asked.filter(({ isHard }) => isHard),
          ),
        );
    }
  }
  return table(["Questions", "How many", "Search by", "In the result", "In its first passage", `Goal: ${GOAL}%`], rows);
}
