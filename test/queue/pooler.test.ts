import { once } from "node:events";
import { connect, createServer } from "node:net";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { bullQueue } from "../../src/queue/bullmq.ts";
import { openStore, using } from "../../src/store/open.ts";
import { databaseFor } from "../cli/data/harness.ts";
import { memoryLog } from "../support/log.ts";
import { until } from "../support/until.ts";

/** The address of a proxy that refuses the startup parameters that PgBouncer does. */
async function behindPooler(direct) {
  const url = new URL(direct);
  const [host, port] = [url.hostname, Number(url.port || 5432)];
  const server = createServer((client) => {
    client.on("error", () => {});
    client.once("data", (startup) => {
      const [, name] = /\0(options|idle_in_transaction_session_timeout)\0/.exec(startup.toString("latin1")) ?? [];
      if (name) {
        const fields = `SFATAL\0C08P01\0Munsupported startup parameter: ${name}\0\0`;
        return client.end(Buffer.concat([Buffer.from([69, 0, 0, 0, fields.length + 4]), Buffer.from(fields)]));
      }
      const upstream = connect(port, host).on("error", () => client.destroy());
      upstream.write(startup);
      client.pipe(upstream).pipe(client);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  url.host = `127.0.0.1:${server.address().port}`;
  return url.href;
}

test("the store and the queue work through a pooler in session mode", async (context) => {
  const url = await behindPooler((await databaseFor("postgres", context)).DATABASE_URL);
  const { rows } = await using(openStore({ url }), ({ db }) =>
    sql`show idle_in_transaction_session_timeout`.execute(db),
  );
  expect(rows).toEqual([{ idle_in_transaction_session_timeout: "5s" }]);

  const runs = [];
  const queue = await bullQueue(url, 1, memoryLog());
  await queue.start(
    async (thread) => void runs.push(thread),
    () => {},
  );
  await queue.wake("a");
  await until("the run", () => runs.length);
  await queue.stop();
  expect(runs).toEqual(["a"]);

  const withOptions = openStore({ url: `${url}?options=-c%20work_mem%3D8MB` });
  await expect(withOptions).rejects.toMatchObject({ remedy: expect.stringContaining("ALTER ROLE") });
});
