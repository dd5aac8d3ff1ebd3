import { expect, test } from "vitest";
import { openCollection } from "../../src/store/collections.ts";
import { locationOf, openStore, using } from "../../src/store/open.ts";
import { addPassages, hasAllWords } from "../../src/store/text-index.ts";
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

onBothEngines((engine) => {
  const find = async (db, word) =>
    (await db.selectFrom("passages").select("words").where(hasAllWords(db, word)).orderBy("id").execute()).map(
      ({ words }) => words,
    );

  test("finds a word in any script, case and form, and takes any query as text", async (context) => {
    const { db } = await siteOn(engine, context);
    const cases = [
      ["The certificates were rotated", "rotate CERTIFICATE"],
      ["Die Straße in Zürich", "zurich strasse"],
      ["ПОЛИТИКА возврата", "политика"],
      ["年假有二十八天", "年假"],
      ["パスワードを変更する", "パスワード"],
      ["휴가는 며칠입니까", "휴가"],
      ["นโยบายการคืนเงิน", "คืนเงิน"],
      ["سِيَاسَة الإجازة", "سياسة اجازة"],
      ["בקשה לחופשה", "החופשה"],
      ["छुट्टी की नीति", "नीति"],
      ["see https://x.example/v1.2.3/snake_case 1e5f", "snake 1e5f"],
      ["it's NOT \0 \ud800 near", `"it's" NOT (near* \0 \\`],
    ];
    await seed(db, "slack:C1:1", []);
    await addPassages(
      db,
      cases.map(([text], seq) => ({ thread: "slack:C1:1", seq, text })),
    );
    const found = (query) => db.selectFrom("passages").select("seq").where(hasAllWords(db, query)).execute();
    for (const [seq, [, query]] of cases.entries()) expect(await found(query), query).toEqual([{ seq }]);
    for (const query of ["", "?!", "certificate zurich"]) expect(await found(query)).toEqual([]);
  });

  test("the text index follows a backup and a restore, and loses what is erased", async (context) => {
    const site = await siteOn(engine, context);
    const { db } = site;
    await seed(db, "slack:C1:1", [asked(person("U1"), "zebra six"), asked(person("U2"), "kept")]);
    await openCollection(db, "local", "pages").put("a", "zebra two", { owner: { platform: "slack", id: "U1" } });
    const passages = [
      { thread: "slack:C1:1", seq: 0, text: "zebra six" },
      { thread: "slack:C1:1", seq: 1, text: "kept" },
      { collection: "local/pages", key: "a", text: "zebra two" },
    ];
    await addPassages(db, passages);

    const [backup, dataDir] = [tempDir(), tempDir()];
    const env = { DATA_DIR: dataDir, ...(await databaseFor(engine, context)) };
    expect(await threadling(site, "backup", "--to", backup)).toMatchObject({ code: 0 });
    expect(await threadling({ dir: site.dir, env }, "restore", "--from", backup)).toMatchObject({ code: 0 });
    const restored = openStore(locationOf({ dataDir, databaseUrl: env.DATABASE_URL }));
    expect(await using(restored, (store) => find(store.db, "zebra"))).toEqual(["zebra six", "zebra two"]);

    expect(await threadling(site, "erase", "--yes", "--person", "slack:U1")).toMatchObject({ code: 0 });
    expect([await find(db, "zebra"), await find(db, "kept")]).toEqual([[], ["kept"]]);
    expect(filesHolding(site.dir, "zebra")).toEqual([]);
  });
});
