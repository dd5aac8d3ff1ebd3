// What the index of threads costs. It is made after a turn, so this adds all of its time to the turn's.
import { MINUTE } from "../../src/lib/limits.ts";
import { locationOf, openStore, using } from "../../src/store/open.ts";
import { indexPast } from "../../src/store/past/indexing.ts";
import { interleave, relative } from "./figures.ts";
import { Rig } from "./rig.ts";

export const past = (platform, { entry, turns, runs }) =>
  Rig.with(platform, [entry], async ([rig]) => {
    await rig.warm();
    const [plain] = await interleave([rig], turns, () => rig.task());
    await rig.kill();
    const store = openStore(locationOf({ dataDir: rig.team.env.DATA_DIR }));
    const [indexing] = await using(store, ({ db }) => interleave([db], runs, indexAgain));
    // The start's turn is indexed too.
    const withIndex = plain.ms + indexing.ms / (turns + 1);
    return [relative("A plain turn and its indexing, beside the turn alone", [withIndex, plain.ms], "ms", 1.05)];
  });

async function indexAgain(db) {
  await db.deleteFrom("passages").execute();
  await db.updateTable("history").set({ indexed: 0 }).execute();
  const from = performance.now();
  await indexPast(db, MINUTE);
  return { ms: performance.now() - from };
}
