// The rows of notes and playbooks on both stores, as the plug-ins write them and as migration 3 copies them.

import { sql } from "kysely";
import { expect } from "vitest";
import { idFrom } from "../../src/lib/ids.ts";
import { ENGLISH } from "../../src/lib/language.ts";
import notes from "../../src/plugins/notes/index.ts";
import { loadZone, NoteList, saveZone } from "../../src/plugins/notes/store.ts";
import { Catalog } from "../../src/plugins/playbooks/catalog.ts";
import { addVersion, currentVersions, loadBody, loadVersions } from "../../src/plugins/playbooks/store.ts";
import { openCollection } from "../../src/store/collections.ts";
import { MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { openAsItIs, using } from "../../src/store/open.ts";
import { onBothStores } from "../support/stores.ts";

const ODD = "nul \0, half \ud83d";
const at = (channel, id = "U1") => ({ place: { platform: "chat", channel }, person: { id, name: ODD } });
const [here, there] = [at("here"), at("there")];
const hostOn = (db) => ({
  deployment: {},
  languageAt: () => ENGLISH,
  collection: (name) => openCollection(db, "builtin", name),
});
const edit = (name, more) => ({ name, description: ODD, body: ODD, ...more });

onBothStores((test, engine) => {
  test("notes keep any text in their own channel, and none is lost when several are saved at once", async ({ db }) => {
    const list = new NoteList(hostOn(db), "channel", here);
    const texts = [ODD, "b", "c", "d"];
    await Promise.all([...texts, ...texts].map((text) => list.add(text)));
    const kept = await list.load();
    expect(kept.map(({ text }) => text).sort()).toEqual(texts.toSorted());
    expect(kept[0].authorName).toBe(ODD);
    expect(await new NoteList(hostOn(db), "channel", there).remove(kept[0].id)).toBeUndefined();
    expect({ ...(await list.remove(kept[0].id)), sources: [{ author: here.person.id }] }).toEqual(kept[0]);
    expect(await list.load()).toEqual(kept.slice(1));
  });

  test("a channel lists the newest version of each playbook, and reads no body for that", async ({ db }) => {
    const host = hostOn(db);
    for (let version = 1; version <= 10; version++) await addVersion(host, here, edit("a"), version);
    await addVersion(host, here, edit("a-b"), 1);
    await addVersion(host, here, edit("b"), 1);
    await addVersion(host, here, edit("b", { deleted: true }), 2);
    await addVersion(host, there, edit("a"), 11);
    const withoutBodies = { collection: (name) => (name === "playbooks" ? host.collection(name) : undefined) };
    const listed = await new Catalog(withoutBodies).listSaved(here.place);
    expect(listed).toMatchObject([
      { name: "a", version: 10, description: ODD, author: here.person },
      { name: "a-b", version: 1 },
    ]);
    expect(await loadBody(host, listed[0])).toBe(ODD);
  });

  test("each of several saves at once gets its own version, or is told to try again", async ({ db }) => {
    const host = hostOn(db);
    const save = (body) => new Catalog(host).applyEdit(here, edit("a", { body }));
    const bodies = ["one", "two", "three", "four", "five"];
    const outcomes = await Promise.allSettled(bodies.map(save));
    const versions = await loadVersions(host, here.place);
    expect(versions.length).toBeGreaterThan(0);
    for (const [n, { value, reason }] of outcomes.entries()) {
      if (reason) expect(reason.message).toMatch(/has just changed/);
      else expect(await loadBody(host, versions[value - 1])).toBe(bodies[n]);
    }
  });

  test("the rows of format 2 become the rows that the plug-ins would write", ({ location }) =>
    using(openAsItIs(location), async ({ db }) => {
      await migrate(db, engine, MIGRATIONS.slice(0, 2));
      const insert = (table, rows) => db.insertInto(table).values(rows).execute();
      const note = (channel, text, author = "U1", authorName = ODD) => ({
        ...{ id: idFrom(channel, text), channel, author, at: 1 },
        data: JSON.stringify({ text, authorName }),
      });
      const version = (channel, version, author, data) => ({
        ...{ channel, name: "a", version, author, at: 1 },
        data: JSON.stringify({ authorName: ODD, description: ODD, body: ODD, ...data }),
      });
      // More than one page of each table.
      const many = Array.from({ length: 450 }, (_, n) => n + 1);
      await insert("notes", [
        note("chat:here", ODD),
        note("chat:here", "unattended", "", "a schedule or webhook"),
        note("chat:person:U1", "mine"),
        ...many.map((n) => note("chat:big", `note ${n}`)),
      ]);
      await insert("playbooks", [
        version("chat:here", 1, "U1"),
        version("chat:here", 2, "U1", { description: "", body: "", deleted: true }),
        version("chat:there", 1, "erased", { authorName: "" }),
        ...many.map((n) => version("chat:big", n, "U1")),
      ]);
      await insert("storage", [
        { id: '["timezones","chat:U1"]', person: "chat:U1", data: '"Asia/Tokyo"' },
        { id: '["Timezones","chat:U2"]', person: null, data: '"another plug-in"' },
      ]);
      await migrate(db, engine);

      const host = hostOn(db);
      const big = at("big");
      expect(await new NoteList(host, "channel", big).load()).toHaveLength(450);
      expect(await loadVersions(host, big.place)).toHaveLength(450);
      expect([await loadZone(host, "chat", "U1"), await loadZone(host, "chat", "U2")]).toEqual([
        "Asia/Tokyo",
        undefined,
      ]);
      const [unsigned] = currentVersions(await loadVersions(host, there.place));
      expect([unsigned.author, await loadBody(host, unsigned)]).toEqual([undefined, ODD]);
      expect((await notes(host).instructions(here)).text).toContain('{"note":"mine"}');

      const takeRows = async () => {
        const taken = sql`collection like 'builtin/%' and coalesce(channel, 'chat:here') = 'chat:here'`;
        const rows = await db.deleteFrom("collections").where(taken).returningAll().execute();
        const withoutTimes = rows.map((row) => ({ ...row, data: row.data.replace(/"at":\d+/, "") }));
        return withoutTimes.sort((a, b) => (a.key < b.key ? -1 : 1));
      };
      const migrated = await takeRows();
      await new NoteList(host, "channel", here).add(ODD);
      await new NoteList(host, "channel", { ...here, person: { standing: "bot" } }).add("unattended");
      await new NoteList(host, "person", here).add("mine");
      await addVersion(host, here, edit("a"), 1);
      await addVersion(host, here, edit("a", { description: "", body: "", deleted: true }), 2);
      await saveZone(host, "chat", "U1", "Asia/Tokyo");
      expect(migrated).toHaveLength(8);
      expect(migrated).toEqual(await takeRows());
    }));
});
