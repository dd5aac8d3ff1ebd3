import { mkdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test as plain, vi } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { withLease } from "../../src/plugins/knowledge/lease.ts";
import { splitPassages } from "../../src/plugins/knowledge/passages.ts";
import { Store } from "../../src/plugins/knowledge/store.ts";
import { sync } from "../../src/plugins/knowledge/sync.ts";
import { knowledge } from "../../src/plugins/library.ts";
import { everyRow, tempDir } from "../cli/data/harness.ts";
import { slides, word } from "../support/documents.ts";
import { knowledgeOn, startEmbedder } from "../support/knowledge.ts";
import { at, drawnPdf, SCAN } from "../support/pdf.ts";
import { onBothStores } from "../support/stores.ts";
import { deferred, until } from "../support/until.ts";
import { write } from "./harness.ts";

const HANDBOOK = { name: "handbook", path: "docs", url: "https://wiki.example.com/pages" };

function setLimit(name, value) {
  const before = LIMITS[name];
  LIMITS[name] = value;
  onTestFinished(() => void Object.assign(LIMITS, { [name]: before }));
}

describe("passages", () => {
  const split = (text, path = "a.md", hasPages = false) => splitPassages({ text, hasPages }, path);

  plain("follow headings, but not those in code or front matter", async () => {
    const text =
      "---\ntitle: x\n\ntags: y\n---\n# Leave\n\n## Parents ##\nLong.\n```sh\n# no\n```\n\nSick\n----\n\nShort.\n\n[page 2]\n# End";
    expect(await split(text)).toEqual([
      { where: "Leave > Parents", text: text.slice(0, text.indexOf("\n\nSick")) },
      { where: "Leave > Sick", text: "Sick\n----\n\nShort.\n\n[page 2]" },
      { where: "End", text: "# End" },
    ]);
  });

  plain.each([
    ['---\r\ntitle: "Expenses"\r\n---\r\nIntro\r\n\r\n## Meals\r\n\r\n30 euros'],
    ["+++\ntitle = 'Expenses'\n# no\n+++\nIntro\n\n== Meals\n\n30 euros"],
    ["# Expenses\r\rIntro\r\r## Meals\r\r30 euros"],
  ])("have the title and the headings of %j", async (text) => {
    expect((await split(text)).map(({ where }) => where)).toEqual(["Expenses", "Expenses > Meals"]);
  });

  plain("leave out the bytes of a picture", async () => {
    const text = `See ![][image1].\n\n[image1]: <data:image/png;base64,${"iVBO+w0/".repeat(1_000_000)}==>\n\nEnd.`;
    expect((await split(text)).map(({ text }) => text)).toEqual(["See ![][image1].\n\n[image1]: <…>\n\nEnd."]);
  });

  plain.each([["A whole sentence ends here. "], ["这是一个完整的句子。"], ["x"], ["😀"], ["\n", "end"]])(
    "lose nothing of a long run of %j, and stay small",
    async (piece, end = "") => {
      const text = piece.repeat(3000) + end;
      const texts = (await split(text)).map(({ text }) => text);
      expect(texts.join("").replace(/\s/g, "")).toBe(text.replace(/\s/g, ""));
      for (const one of texts) {
        expect([one.isWellFormed(), one.length <= 1200, one.endsWith(piece.trim())]).toEqual([true, true, true]);
      }
    },
  );

  plain("carry the first row of a table that they go on with", async () => {
    const rows = (row) => Array.from({ length: 300 }, (_, n) => row(n)).join("\n");
    const table = await split(`Prices:\n| Plan | Price |\n|---|---|\n${rows((n) => `| p${n} | ${n} |`)}`);
    expect(table.map(({ header }) => header)).toEqual([undefined, ...Array(3).fill("| Plan | Price |")]);
    const csv = await split(`plan,price\n${rows((n) => `p${n},${n}`)}`, "a.csv");
    expect(csv.map(({ header }) => header)).toEqual([undefined, "plan,price", "plan,price"]);
  });
});

onBothStores((base) => {
  const test = base.extend({
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    dir: ({}, use) => use(tempDir()),
    /** Writes the files, and makes a plug-in that has not started. */
    async open({ db, dir }, use) {
      const made = [];
      await use((files, options, sources = [HANDBOOK]) => {
        write(dir, files);
        return made[made.push(knowledgeOn(db, dir, sources, options)) - 1];
      });
      await Promise.all(made.map(({ stop }) => stop()));
    },
  });

  test("a hit has its document, heading or page, and link", async ({ open }) => {
    const { index, search } = open({
      "docs/hr/Leave (2027).md": "# Leave\n\n## Parental leave\n\nParents get 26 weeks.\n\n## Holidays\n\n28 days.",
      "docs/travel.pdf": drawnPdf([at(50, 700, "Trains come first"), at(50, 700, "Hotels may cost 180 euros")]),
      "docs/refunds.docx": word("Annual plans are refunded within 45 days."),
      "docs/deck.pptx": slides("The launch is in March"),
      "docs/wifi.html": "<h1>Office</h1><h2>Network</h2><p>It is called heron.</p>",
    });
    await index();
    expect(await search("How long is parental leave?")).toMatch(
      /^Document: handbook\/hr\/Leave \(2027\).md > Leave > Parental leave\nLink: https:\/\/wiki.example.com\/pages\/hr\/Leave%20%282027%29.md\nId: \w+-0\n/,
    );
    expect(await search("what may a hotel cost")).toMatch(
      /^.*travel.pdf > page 2\n.*\n.*\nHotels may cost 180 euros\n\nAnswer from/,
    );
    expect(await search("refund")).toContain("45 days");
    expect(await search("launch")).toContain("deck.pptx > slide 1");
    expect(await search("office network")).toContain("wifi.html > Office > Network");
    expect(await search("zeppelin")).toMatch(/^Nothing was found/);
  });

  test("a result keeps to its size, and `read` pages through the whole document", async ({ open }) => {
    const paragraphs = Array.from({ length: 30 }, (_, n) => `Rule r${n}x. ${"More rules follow. ".repeat(55)}`);
    const { index, search, call } = open({ "docs/rules.md": paragraphs.join("\n\n") });
    await index();
    expect((await search("rules")).length).toBeLessThanOrEqual(8000);
    const [, id] = /Id: (.*)/.exec(await search("r15x"));
    async function readOn(pattern) {
      let all = "";
      for (let next = id; next; ) {
        const { text } = await call("read", { id: next });
        [all, next] = [all + text, pattern.exec(text)?.[1]];
      }
      return all;
    }
    const all = (await readOn(/Earlier text: read the id (.*)\.]/)) + (await readOn(/goes on: read the id (.*)\.]/));
    expect(new Set(all.match(/r\d+x/g)).size).toBe(30);
    for (const id of ["", "../x", "0123456789ab-0"]) await expect(call("read", { id })).rejects.toThrow("No passage");
  });

  test("only what changed is read again, and what is gone leaves the store", async ({ open, dir, db }) => {
    const long = `${"The heron waits. ".repeat(200)}`;
    const first = open({ "docs/a.md": long, "docs/b.md": "The mill.", "docs/c.md": "Kept.", "docs/d.md": "aspen" });
    await first.index();
    const { atime, mtime } = statSync(join(dir, "docs/d.md"));
    write(dir, { "docs/a.md": "The kestrel.", "docs/c.md": "Kept.", "docs/d.md": "birch" });
    utimesSync(join(dir, "docs/d.md"), atime, mtime);
    rmSync(join(dir, "docs/b.md"));
    first.read.length = 0;
    await first.index();
    expect(first.read.sort()).toEqual(["a.md", "d.md"]);
    expect(JSON.stringify(await everyRow(db))).not.toMatch(/heron|mill\b|aspen/);
    await first.stop();

    const restarted = open({});
    await restarted.index();
    expect([restarted.read, await restarted.search("kestrel")]).toEqual([[], expect.stringContaining("The kestrel.")]);
    await restarted.index([]);
    expect(JSON.stringify(await everyRow(db))).not.toMatch(/kestrel|a\.md/);
  });

  test("a change is taken up with no reload", async ({ open, dir }) => {
    setLimit("reindexMs", 20);
    const { index, search } = open({ "docs/a.md": "heron" });
    await index();
    write(dir, { "docs/b.md": "kestrel" });
    await until("the new document", async () => (await search("kestrel")).includes("b.md"));
  });

  test("a word is found with and without its hyphen", async ({ open }) => {
    const { index, search } = open({ "docs/a.md": "The Wi-Fi is heron.", "docs/b.md": "E1043 means a full disk." });
    await index();
    expect(await search("wifi")).toContain("heron");
    expect(await search("E-1043")).toContain("full disk");
  });

  test("a folder that one pass misses keeps its documents, and one that stays away loses them", async ({
    open,
    dir,
  }) => {
    const { host, index, search, read } = open({ "docs/a.md": "heron" });
    await index();
    const store = new Store(host);
    const pass = () =>
      withLease(store.state, new AbortController().signal, (lease) =>
        sync({ host, store, lease, isFirst: false, hashed: new Map() }),
      );
    const move = (from, to) => renameSync(join(dir, from), join(dir, to));
    for (let n = 0; n < 2; n++) {
      move("docs", "away");
      await pass();
      expect(await search("heron")).toContain("a.md");
      move("away", "docs");
      await pass();
    }
    expect(read).toEqual(["a.md"]);
    move("docs", "away");
    await pass();
    await pass();
    expect(await search("heron")).not.toContain("a.md");
  });

  test("replicas read each file once, and a search meanwhile says what is missing", async ({ open }) => {
    setLimit("indexingWaitMs", 10);
    const slow = deferred();
    const readFile = ({ name }) => (name === "b.slow" ? slow.promise : undefined);
    const replicas = [open({ "docs/a.md": "heron", "docs/b.slow": "?" }, { readFile }), open({}, { readFile })];
    for (const { plugin } of replicas) plugin.start();
    for (const { search } of replicas) {
      await until("the note", async () => /so missing: 1 document.*a\.md/s.test(await search("heron kestrel")));
    }
    slow.resolve({ text: "kestrel" });
    for (const { search } of replicas)
      await until("all", async () => /^Document.*kestrel/s.test(await search("kestrel")));
    expect(replicas.flatMap(({ read }) => read)).toEqual(["a.md", "b.slow"]);
  });

  test("a pass that broke off leaves nothing behind, and a dead replica's lease lapses", async ({ open, dir, db }) => {
    const { host } = open({ "docs/a.md": "The heron waits. ".repeat(5000) });
    const index = host.index("knowledge");
    const broken = open({});
    const { put } = index;
    index.put = vi.fn().mockImplementationOnce(put).mockRejectedValue(new Error("The disk is full."));
    const plugin = knowledge({ ...broken.host, index: () => index });
    plugin.start();
    await until("the failure", () => broken.host.log.lines.some(({ problem }) => problem === "The disk is full."));
    await plugin.stop();
    expect(JSON.stringify(await everyRow(db))).toContain("heron");
    await host.collection("knowledge-state").put("state", { heldUntil: Date.now() + 100, gaps: {} });

    write(dir, { "docs/a.md": "kestrel" });
    await broken.index();
    expect(JSON.stringify(await everyRow(db))).not.toContain("heron");
  });

  test("links, hidden files, the bot's own files and inner sources stay out", async ({ open, dir }) => {
    const hr = { name: "hr", path: "docs/hr", channels: ["C2"], private: true };
    const files = Object.fromEntries(
      ["out/a.md", "docs/.env", "docs/.git/a", "docs/data/a.md", "docs/hr/pay.md"].map((path) => [path, "tinplate"]),
    );
    const { index, search, call, read } = open(
      { ...files, "docs/z.md": "heron", "docs/..data/mounted.md": "kestrel", "docs/logo.png": "x" },
      { botFiles: [dir, join(dir, "docs/data")] },
      [HANDBOOK, hr],
    );
    const links = { a: "../out/a.md", b: "../out", c: ".env", d: "hr", e: "data/a.md", f: ".", g: "z.md", h: "none" };
    for (const [name, to] of Object.entries({ ...links, "mounted.md": "..data/mounted.md" })) {
      symlinkSync(to, join(dir, "docs", name));
    }
    await index();
    expect(read.sort()).toEqual(["mounted.md", "pay.md", "z.md"]);
    expect(await search("tinplate")).not.toContain("pay.md");

    const found = await call("search", { query: "tinplate" }, "C2");
    const [, id] = /Id: (.*)/.exec(found.text);
    expect([found.private, (await call("read", { id }, "C2")).private]).toEqual([true, true]);
    expect((await call("search", { query: "heron" }, "C2")).private).toBe(false);
    await expect(call("read", { id }, "C1")).rejects.toThrow("No passage");
  });

  test("doctor and the console name what cannot be read, and the rest is indexed", async ({ open, dir }) => {
    const { index, search, reported, plugin } = open(
      { "docs/a.md": "heron", "docs/broken.pdf": "no PDF", "docs/scan.pdf": drawnPdf([SCAN]), "out.md": "x" },
      {},
      [HANDBOOK, { name: "gone", path: "gone" }, { name: "empty", path: "empty" }],
    );
    mkdirSync(join(dir, "empty"));
    symlinkSync("../out.md", join(dir, "docs/link.md"));
    const findings = await plugin.check();
    expect(findings.map(({ status, detail, remedy }) => `${status} ${detail} ${remedy}`)).toEqual(
      [
        /^ok 1 document read/,
        /^warning broken.pdf .*damaged/,
        /^warning link.md .*leads out of the folder/,
        /^warning scan.pdf .*is a scan/,
        /^fault Its folder cannot be read/,
        /^warning Its folder has no documents/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    await index();
    expect([...reported.values()].map(({ status, detail }) => `${status} ${detail}`)).toEqual([
      "warning 4 files, 3 passages, 3 unreadable: broken.pdf, link.md, scan.pdf.",
      expect.stringMatching(/^fault Its folder cannot be read/),
      "warning Its folder has no documents.",
    ]);
    expect(await search("heron")).toContain("a.md");
    expect(await search("zeppelin")).toContain("Some of gone could not be read");
  });

  describe("with embeddings", () => {
    const TOPICS = [/car|vehicle/, /baby|parent/, /./];
    async function embedder() {
      const started = await startEmbedder((text) => TOPICS.map((topic, n) => (topic.test(text) ? 1 / (n + 1) : 0)));
      onTestFinished(started.close);
      return started;
    }
    const FILES = { "docs/a.md": "A vehicle is leased.", "docs/b.md": "Each parent gets 26 weeks.", "hr/c.md": "car" };
    const SOURCES = [HANDBOOK, { name: "hr", path: "hr", channels: ["C2"] }];

    test("any replica finds a passage by meaning, and each text is embedded once", async ({ open, dir }) => {
      const { model, texts } = await embedder();
      const [one, other] = [open(FILES, { model }, SOURCES), open({}, { model }, SOURCES)];
      await one.index();
      await one.index();
      expect(texts).toHaveLength(3);
      expect(await other.search("baby")).toMatch(/^Document: handbook\/b.md/);
      expect(await other.search("car")).toMatch(/^Document: handbook\/a.md(?!.*c\.md)/s);

      write(dir, { "docs/a.md": "Each parent gets a gift.", "docs/b.md": "A vehicle is bought." });
      await one.index();
      expect(await other.search("car")).toMatch(/^Document: handbook\/b.md/);
      texts.length = 0;
      await open({}, { model: { ...model, id: "another" } }, SOURCES).index();
      expect(texts).toHaveLength(3);
    });

    test("a long document gets past a rate limit, and no passage is paid for twice", async ({ open }) => {
      const server = await embedder();
      const sections = Array.from({ length: 70 }, (_, n) => `# Part ${n}\n\n${n === 69 ? "A parent" : "A vehicle"}`);
      const { index, search } = open({ "docs/a.md": sections.join("\n\n") }, server);
      for (const allowed of [32, 64, 70]) {
        server.fault = () => server.texts.length >= allowed && 429;
        await index();
      }
      expect([server.texts.length, new Set(server.texts).size]).toEqual([70, 70]);
      server.fault = undefined;
      expect(await search("baby")).toMatch(/^Document: handbook\/a.md > Part 69/);
    });

    test("while the server is down, a search is by words and says so", async ({ open }) => {
      const server = Object.assign(await embedder(), { fault: () => 503 });
      const { index, search, plugin } = open(FILES, server);
      await index();
      expect(await search("vehicle")).toMatch(/^\[Search by meaning is unavailable.*leased/s);
      expect((await plugin.check())[0]).toMatchObject({ status: "fault", name: "Embeddings" });

      server.fault = (texts) => texts.some((text) => text.includes("leased")) && 500;
      await index();
      expect(await search("baby")).toMatch(/^\[.*not yet by meaning: 1 document.\]\n\nDocument: handbook\/b.md/);
      server.fault = undefined;
      await index();
      expect(await search("car")).toMatch(/^Document: handbook\/a.md/);
    });
  });
});
