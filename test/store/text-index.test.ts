import { sql } from "kysely";
import { expect, test } from "vitest";
import { openCollection } from "../../src/store/collections.ts";
import { locationOf, openStore, using } from "../../src/store/open.ts";
import {
  asked,
  databaseFor,
  filesHolding,
  onBothEngines,
  person,
  seed,
  siteOn,
  tempDir,
  threadling,
} from "../cli/data/harness.ts";

const MATCHES = {
  sqlite: (word) => sql`id in (select rowid from passage_index where passage_index match ${word})`,
  postgres: (word) => sql`to_tsvector('simple', words) @@ to_tsquery('simple', ${word})`,
};

onBothEngines((engine) => {
  const find = async (db, word) =>
    (await db.selectFrom("passages").select("words").where(MATCHES[engine](word)).orderBy("id").execute()).map(
      ({ words }) => words,
    );

  test("the text index follows a backup and a restore, and loses what is erased", async (context) => {
    const site = await siteOn(engine, context);
    const { db } = site;
    await seed(db, "slack:C1:1", [asked(person("U1"), "zebra one"), asked(person("U2"), "kept")]);
    await openCollection(db, "local", "pages").put("a", "zebra two", { owner: { platform: "slack", id: "U1" } });
    const passages = [
      { thread: "slack:C1:1", seq: 0, words: "zebra one" },
      { thread: "slack:C1:1", seq: 1, words: "kept" },
      { collection: "local/pages", key: "a", words: "zebra two" },
    ];
    await db.insertInto("passages").values(passages).execute();

    const [backup, dataDir] = [tempDir(), tempDir()];
    const env = { DATA_DIR: dataDir, ...(await databaseFor(engine, context)) };
    expect(await threadling(site, "backup", "--to", backup)).toMatchObject({ code: 0 });
    expect(await threadling({ dir: site.dir, env }, "restore", "--from", backup)).toMatchObject({ code: 0 });
    const restored = openStore(locationOf({ dataDir, databaseUrl: env.DATABASE_URL }));
    expect(await using(restored, (store) => find(store.db, "zebra"))).toEqual(["zebra one", "zebra two"]);

    expect(await threadling(site, "erase", "--yes", "--person", "slack:U1")).toMatchObject({ code: 0 });
    expect([await find(db, "zebra"), await find(db, "kept")]).toEqual([[], ["kept"]]);
    expect(filesHolding(site.dir, "zebra")).toEqual([]);
  });
});
