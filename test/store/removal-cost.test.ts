import { expect, test } from "vitest";
import { planRemoval } from "../../src/store/erase/plan.ts";
import { deletionOf } from "../../src/store/erase/removal.ts";
import { getThread } from "../../src/store/threads.ts";
import { asked, person, replied, seed, siteOn } from "../cli/data/harness.ts";

/** A summary follows every 50 turns, and each reply repeats its request's number. */
const turns = (count) =>
  Array.from({ length: count }, (_, n) => [
    asked(person("U1"), `ticket T${n}000 ${"is about this and that ".repeat(10)}`, { id: `m${count}-${n}` }),
    replied(`Done with T${n}000. ${"Here is more on it. ".repeat(20)}`),
    ...(n % 50 === 0 ? [{ kind: "summary", text: "So far.", requests: [], usage: { input: 1, output: 1 } }] : []),
  ]).flat();

test("a deletion reads as many messages and replies in a thread of ten times the length", async (context) => {
  const { db } = await siteOn("sqlite", context);
  const read = { early: [], late: [] };
  for (const count of [500, 5000]) {
    const id = `slack:C1:${count}`;
    await seed(db, id, turns(count));
    for (const [when, n] of [
      ["early", 60],
      ["late", count - 10],
    ]) {
      let rows = 0;
      const counting = db.withPlugin({
        transformQuery: ({ node }) => node,
        async transformResult({ result }) {
          rows += result.rows.filter(({ kind }) => kind === "message" || kind === "reply").length;
          return result;
        },
      });
      const { entries } = await planRemoval(counting, await getThread(db, id), deletionOf(`m${count}-${n}`));
      expect([...entries.values()].filter(({ kind }) => kind !== "summary")).toHaveLength(2);
      read[when].push(rows);
    }
  }
  for (const [short, long] of Object.values(read)) expect([long, short > 0]).toEqual([short, true]);
});
