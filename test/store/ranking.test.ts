import { expect, test as plain } from "vitest";
import { openIndex } from "../../src/store/indexes.ts";
import { openStore, using } from "../../src/store/open.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { onBothStores } from "../support/stores.ts";

async function indexOf(db, texts, group = "a") {
  const index = openIndex(db, "local", "pages");
  const entries = texts.map((text, n) => ({ key: `${group}${n}`, value: text, text, group }));
  for (let at = 0; at < entries.length; at += 500) await index.put(entries.slice(at, at + 500));
  return index;
}
const find = (index, question, groups = ["a"]) => index.search(question, { groups, limit: 10 });

/** A question, the passage that answers it, and one that shares only its common words. */
const LANGUAGES = [
  ["How long is parental leave?", "Parents get 26 weeks of leave.", "How long is the way to the office?"],
  ["Wie viele Urlaubstage gibt es?", "Der Urlaubsanspruch beträgt 28 Tage.", "Die Kantine öffnet um zwölf."],
  ["¿Cuándo llegan los reembolsos?", "El reembolso llega en diez días.", "Los jueves hay fruta."],
  ["Какая политика возвратов?", "Политику возврата меняют в мае.", "Офис закрыт в субботу."],
  ["Πότε γίνονται οι επιστροφές;", "Η επιστροφή γίνεται σε δέκα ημέρες.", "Οι πόρτες κλείνουν νωρίς."],
  ["İzinler kaç gün?", "Yıllık izinleriniz 28 gündür.", "Ofis pazar kapalı."],
  ["ما هي مدة الإجازة؟", "مدة إجازة الموظف ثلاثون يوما.", "ما هي ساعات العمل؟"],
  ["छुट्टियाँ कितनी मिलती हैं?", "हर साल 28 छुट्टी मिलती है।", "दफ़्तर नौ बजे खुलते हैं।"],
  ["ขอคืนเงินได้ภายในกี่วัน", "เราคืนเงินภายในสิบวัน", "สำนักงานเปิดวันจันทร์"],
  ["年假有多少天？", "每位员工的年假是二十八天。", "今天食堂有面条。"],
  ["パスワードはどう変更しますか", "設定画面でパスワードを変更できます。", "会議は月曜です。"],
  ["환불은 언제 되나요?", "환불을 요청하면 열흘이 걸립니다.", "회의는 월요일입니다."],
];

/** Enough passages that the counts of common words are estimated. Word `wN` is in every Nth. */
const MANY = Array.from({ length: 12_000 }, (_, n) =>
  [1, 2, 3, 5, 7, 11, 13, 101, 997].map((every) => ((n + 1) % every ? "other" : `w${every}`)).join(" "),
);

onBothStores((test) => {
  test("ranks a question in plain words in each script, whatever form its words have", async ({ db }) => {
    const others = ["How is the food?", "How long is the day?", "How long is lunch?", "ما هي الأسعار؟", "ما هي الخطة؟"];
    const index = await indexOf(db, [...LANGUAGES.flatMap(([, ...texts]) => texts), ...others]);
    for (const [question, answer] of LANGUAGES) expect((await find(index, question))[0]?.value).toBe(answer);
    for (const query of ["", "?", "\0 \ud800", "' \" \\ & | ! :* §sample", "zzz ".repeat(50_000)]) {
      expect(await find(index, query)).toEqual([]);
    }
  });

  test("another group changes neither the hits nor their scores", async ({ db }) => {
    const index = await indexOf(db, ["the salary review", "the canteen"]);
    const before = await find(index, "the salary");
    await indexOf(db, ["salary", "salary bands", "the salary"], "b");
    expect(await find(index, "the salary")).toEqual(before);
    expect(await find(index, "salary", ["a", "b"])).toHaveLength(4);
    expect(await find(index, "salary", [])).toEqual([]);
    expect(await find(openIndex(db, "builtin", "pages"), "salary")).toEqual([]);
  });

  test("a replaced or deleted entry leaves the index, and a wrong one stores nothing", async ({ db }) => {
    const index = await indexOf(db, ["heron", "mill"]);
    await index.put([{ key: "a0", value: 1, text: "kestrel", group: "a" }]);
    await index.delete(["a1"]);
    await expect(index.put([{ key: "a0", value: 2, text: "heron" }])).rejects.toThrow("group");
    expect(await find(index, "heron mill")).toEqual([]);
    expect(await index.get(["a1", "a0"])).toEqual([{ key: "a0", value: 1 }]);
    expect(await db.selectFrom("passages").select("key").execute()).toEqual([{ key: "a0" }]);
  });
});

plain("both stores give the same hits and scores among many passages", async (context) => {
  needPostgres(context);
  const { url, drop } = await freshDatabase();
  context.onTestFinished(drop);
  const questions = ["w1", "w2 w3", "w2 w3 w5 w7 w11", "w997 w2 w1", "w101 w13 w1"];
  const hitsIn = (location) =>
    using(openStore(location), async ({ db }) => {
      const index = await indexOf(db, MANY);
      return Promise.all(questions.map((question) => find(index, question)));
    });
  const [sqlite, postgres] = [await hitsIn({ file: ":memory:" }), await hitsIn({ url })];
  expect(postgres).toEqual(sqlite);
  for (const [n, question] of questions.entries()) {
    expect(sqlite[n][0].value.split(" ")).toEqual(expect.arrayContaining(question.split(" ")));
  }
});
