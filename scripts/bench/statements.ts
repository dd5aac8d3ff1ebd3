import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startPostgres } from "../soak/postgres.ts";
import { absolute, interleave } from "./figures.ts";
import { answering, Rig } from "./rig.ts";

const STATEMENT = /LOG: {2}(?:statement|execute [^:]*): /g;
const IDLE_MS = 10_000;

/** As the server logs them, `begin`, `commit` and the queue's included, less what an idle bot sends in that time. */
export async function statements(platform, { entry, turns }) {
  const { url, log, stop } = await startPostgres("-c log_statement=all");
  const logged = () => readFileSync(log, "utf8").match(STATEMENT).length;
  const figures = await Rig.with(platform, [entry], async ([rig]) => {
    rig.team.env.DATABASE_URL = url;
    await rig.warm();
    const before = logged();
    await sleep(IDLE_MS);
    const idleRate = (logged() - before) / IDLE_MS;
    return interleave([0, 400], turns, async (delayMs) => {
      rig.model.script = answering({ delayMs });
      const [count, from] = [logged(), performance.now()];
      await rig.task();
      return { count: Math.round(logged() - count - idleRate * (performance.now() - from)) };
    });
  });
  await stop("fast");
  return ["an instant", "a 400 ms"].map((model, n) =>
    absolute(`SQL statements for a plain task on PostgreSQL, with ${model} model`, [figures[n].count]),
  );
}
