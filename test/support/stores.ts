import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { freshDatabase, needPostgres } from "./postgres.ts";

/** Runs a suite on SQLite and on PostgreSQL. Each test gets the `location` of an empty store, or its opened `db`. */
export const onBothStores = (suite) =>
  describe.each(["sqlite", "postgres"])("on %s", (engine) => {
    const fixtures = {
      async location({ skip }, use) {
        if (engine === "postgres") {
          needPostgres({ skip });
          const { url, drop } = await freshDatabase();
          await use({ url });
          return drop();
        }
        const dir = mkdtempSync(join(tmpdir(), "threadling-"));
        await use({ file: join(dir, "store.db") });
        rmSync(dir, { recursive: true });
      },
      async db({ location }, use) {
        const store = await openStore(location);
        await use(store.db);
        await store.close();
      },
    };
    suite(test.extend(fixtures), engine);
  });
