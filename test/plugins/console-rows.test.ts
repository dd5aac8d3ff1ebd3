// What the console reads of a store of format 2, on both stores, as migration 3 leaves it.
import { createHash } from "node:crypto";
import { sql } from "kysely";
import { expect } from "vitest";
import { findViewer, OPERATOR, openSession } from "../../src/plugins/console/sign-in.ts";
import { openCollection } from "../../src/store/collections.ts";
import { storedCredentials } from "../../src/store/credentials.ts";
import { MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { openAsItIs, using } from "../../src/store/open.ts";
import { readSteps } from "../../src/store/reports/events.ts";
import { createReader } from "../../src/store/reports/reader.ts";
import { listTasks } from "../../src/store/reports/tasks.ts";
import { onBothStores } from "../support/stores.ts";

const OWNER = "terminal:console";
const LATER = Date.now() + 86_400_000;
/** A token and its key in `credentials`, as format 2 has them. */
const tokenOf = (secret) => `${Buffer.from(OWNER).toString("hex")}.${secret}`;
const keyOf = (kind, secret) => `console-${kind}:${createHash("sha256").update(tokenOf(secret)).digest("hex")}`;

onBothStores((test, engine) => {
  test("a task of format 2 keeps its failure, its lost message and its stopped read", ({ location }) =>
    using(openAsItIs(location), async ({ db }) => {
      await migrate(db, engine, MIGRATIONS.slice(0, 2));
      const place = JSON.stringify({ platform: "slack", channel: "C1", thread: "1" });
      const session = JSON.stringify({ from: 0, agent: { steps: 0 }, grants: [] });
      await sql`insert into threads (id, platform, channel, place, participants, state, session, created_at, active_at)
        values ('t', 'slack', 'C1', ${place}, '[]', '{"status":"idle"}', ${session}, 1, 1)`.execute(db);
      await sql`insert into tasks (id, thread, started_at, ended_at, outcome)
        values ('a', 't', 10, 19, 'stopped'), ('b', 't', 20, 29, 'answered'), ('c', 't', 30, 99, 'error')`.execute(db);
      const entries = [
        { kind: "ended", said: "(error)", error: { code: "model-key", message: "No key." } },
        { kind: "reply", text: "", calls: [{ id: "x", name: "ops__wait", args: {} }], usage: { input: 1, output: 1 } },
        { kind: "started", callId: "x", tool: "ops/wait", readOnly: true },
        { kind: "result", callId: "x", outcome: "not-run", text: "This call was not run: Ada stopped the task." },
      ];
      const history = entries.map((entry, seq) => ({
        thread: "t",
        seq,
        at: 11 + seq,
        task: "a",
        kind: entry.kind,
        data: JSON.stringify(entry),
      }));
      await db.insertInto("history").values(history).execute();
      await sql`insert into outbox (marker, thread, state, content, problem, at)
        values ('m', 't', 'undeliverable', '{"text":"Hi"}', '"Gone."', 29)`.execute(db);
      await migrate(db, engine);

      expect(await listTasks(db, { outcome: "retried" }, 9)).toMatchObject([{ id: "a", failedAt: 11 }]);
      const undelivered = [{ part: "message", givenUp: true, at: 29 }];
      expect(await listTasks(db, { outcome: "undelivered" }, 9)).toMatchObject([{ id: "b", undelivered }]);
      expect(await listTasks(db, { outcome: "error" }, 9)).toMatchObject([{ id: "c", failedAt: 99 }]);
      expect((await readSteps(createReader(db, []), "a", 0, 9)).events[1].calls[0].result).toMatchObject({
        outcome: "stopped",
        text: "This call was stopped before it finished: Ada stopped the task.",
      });
    }));

  test("the links and sessions of format 2 keep working, with their owner and expiry", ({ location }) =>
    using(openAsItIs(location), async ({ db }) => {
      await migrate(db, engine, MIGRATIONS.slice(0, 2));
      const credentials = storedCredentials(db);
      await credentials.set(OWNER, keyOf("session", "aa"), JSON.stringify(OPERATOR), LATER);
      await credentials.set(OWNER, keyOf("session", "bb"), JSON.stringify(OPERATOR), Date.now());
      await credentials.set(OWNER, keyOf("link", "cc"), JSON.stringify(OPERATOR), LATER);
      // The sign-in to an MCP server with an unlucky name.
      await credentials.set(OWNER, "console-link:x/tokens", "sealed");
      await migrate(db, engine);

      const host = { collection: (name) => openCollection(db, "builtin", name) };
      const labels = { owner: { platform: "terminal", id: "console" }, expiresAt: LATER };
      expect(await host.collection("console").list()).toMatchObject([labels, labels]);
      expect(await findViewer(host, "session", tokenOf("aa"))).toEqual(OPERATOR);
      expect(await findViewer(host, "session", tokenOf("bb"))).toBeUndefined();
      const sessions = await Promise.all([1, 2, 3].map((n) => openSession(host, tokenOf("cc"), `click ${n}`)));
      expect(sessions.filter(Boolean)).toHaveLength(1);
      expect(await db.selectFrom("credentials").select("key").execute()).toEqual([{ key: "console-link:x/tokens" }]);
    }));
});
