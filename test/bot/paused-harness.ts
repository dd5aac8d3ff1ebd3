import { says, uses } from "../support/model.ts";
import { inStore } from "../support/team-test.ts";
import { until } from "../support/until.ts";

/** The model takes these steps in turn, each a list of calls, and then says "Finished." */
export function plan(team, ...steps) {
  team.model.script = ({ body }) => {
    const step = steps[body.messages.filter(({ tool_calls }) => tool_calls).length];
    return step ? uses(...step) : says("Finished.");
  };
}

export const lastResults = (team) => team.model.requests.at(-1).results;

/** The paused calls of every thread, as stored. */
export const storedPauses = (team) =>
  inStore(team, async (db) => {
    const rows = await db.selectFrom("threads").select("session").where("status", "=", "waiting").execute();
    return rows.flatMap(({ session }) => JSON.parse(session).agent.paused ?? []);
  });

/** Stops the bot, moves each stored pause by so many milliseconds into the past, and starts the bot again. */
export async function age(team, ms, options?, whileDown = () => {}) {
  await until("a stored pause", async () => (await storedPauses(team)).length);
  await team.stop(5000);
  const isTime = (key, value) => value && /^(at|since|until|checkAt|remindAt)$/.test(key) && value > 1e12;
  await inStore(team, async (db) => {
    for (const { id, session, due_at, active_at } of await db.selectFrom("threads").selectAll().execute()) {
      const aged = JSON.stringify(JSON.parse(session), (key, value) => (isTime(key, value) ? value - ms : value));
      const columns = { session: aged, due_at: due_at && due_at - ms, active_at: active_at - ms };
      await db.updateTable("threads").set(columns).where("id", "=", id).execute();
    }
  });
  whileDown();
  await team.start({}, options);
}
