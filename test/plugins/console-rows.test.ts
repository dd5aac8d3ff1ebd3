// The console's links and sessions on both stores, as migration 3 moves them.
import { createHash } from "node:crypto";
import { expect } from "vitest";
import { findViewer, OPERATOR, openSession } from "../../src/plugins/console/sign-in.ts";
import { openCollection } from "../../src/store/collections.ts";
import { storedCredentials } from "../../src/store/credentials.ts";
import { MIGRATIONS, migrate } from "../../src/store/migrations.ts";
import { openAsItIs, using } from "../../src/store/open.ts";
import { onBothStores } from "../support/stores.ts";

const OWNER = "terminal:console";
const LATER = Date.now() + 86_400_000;
/** A token and its key in `credentials`, as format 2 has them. */
const tokenOf = (secret) => `${Buffer.from(OWNER).toString("hex")}.${secret}`;
const keyOf = (kind, secret) => `console-${kind}:${createHash("sha256").update(tokenOf(secret)).digest("hex")}`;

onBothStores((test, engine) => {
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
      const sessions = await Promise.all([1, 2, 3].map(() => openSession(host, tokenOf("cc"))));
      expect(sessions.filter(Boolean)).toHaveLength(1);
      expect(await db.selectFrom("credentials").select("key").execute()).toEqual([{ key: "console-link:x/tokens" }]);
    }));
});
