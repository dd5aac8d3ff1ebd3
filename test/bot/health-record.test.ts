// The health record among replicas, with no bot around it.
import { afterEach, beforeEach, expect, vi } from "vitest";
import { assignNotice, queueNotices } from "../../src/bot/health/notices.ts";
import { HealthRecord } from "../../src/bot/health/record.ts";
import { notify } from "../../src/bot/inbox/triggers.ts";
import { fault, ok, warning } from "../../src/lib/check.ts";
import { DAY, LIMITS, MINUTE, SECOND } from "../../src/lib/limits.ts";
import { silentLog } from "../../src/lib/log.ts";
import { SendError } from "../../src/port/platform.ts";
import { listParts, loadParts } from "../../src/store/health.ts";
import { putTask } from "../../src/store/tasks.ts";
import { touchThread } from "../../src/store/threads.ts";
import { onBothStores } from "../support/stores.ts";

const LOCAL = { isLocal: true };
const settings = { secrets: ["tinplate-secret"], environment: ["tin7"], servers: [], access: { admins: ["U1", "S9"] } };
const replicas = (db) => ["a", "b", "c"].map((id) => new HealthRecord(db, settings, id));
const pass = (ms) => vi.setSystemTime(Date.now() + ms);
const problems = async (db) => (await listParts(db)).filter(({ problem }) => problem).map(({ name }) => name);

function tell(record, ...report) {
  pass(1);
  record.report(...report);
  return record.sync();
}

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => void vi.useRealTimers());

onBothStores((test) => {
  test("a failure keeps its start, and ends with any replica's later success but not an earlier one", async ({
    db,
  }) => {
    const [a, b] = replicas(db);
    await tell(b, "model", ok("m", "Answered"));
    await tell(b, "model", ok("m", "Answered"));
    await tell(a, "model", fault("m", "Down."));
    const since = Date.now();
    pass(MINUTE);
    await tell(a, "model", fault("m", "Still down.", "Wait."));
    await b.sync();
    expect(await listParts(db)).toMatchObject([{ problem: { since }, failure: { detail: "Still down." } }]);
    await tell(b, "model", ok("m", "Answered"));
    await a.sync();
    expect(await problems(db)).toEqual([]);
    expect(await listParts(db)).toMatchObject([{ success: { at: Date.now() }, failure: { remedy: "Wait." } }]);
  });

  test("a repeated success is written only every few minutes, and a working channel never", async ({ db }) => {
    const [a] = replicas(db);
    await tell(a, "model", ok("m", "Answered"));
    const { stored } = await loadParts(db);
    for (let n = 0; n < 20; n++) {
      pass(10 * SECOND);
      a.report("channel", ok(`C${n}`, "Posted"), { onlyOnceFailed: true });
      expect(Object.values(await tell(a, "model", ok("m", "Answered")))).toMatchObject([
        { success: { at: Date.now() } },
      ]);
    }
    expect((await loadParts(db)).stored).toBe(stored);
    pass(5 * MINUTE);
    await tell(a, "model", ok("m", "Answered"));
    expect(await listParts(db)).toMatchObject([{ success: { at: Date.now() } }]);
  });

  test("a replica's own failure is not hidden by another's success, and lapses when it dies", async ({ db }) => {
    const [a, b] = replicas(db);
    for (let n = 0; n < 8; n++) {
      pass(20 * SECOND);
      await tell(a, "platform", fault("slack", "Lost."), LOCAL);
      await tell(b, "platform", ok("slack", "Connected"), LOCAL);
      expect(await problems(db)).toEqual(["slack"]);
    }
    pass(MINUTE);
    expect(await problems(db)).toEqual([]);
  });

  test("a failure lapses when its replica stops, after a day, and when its clock was ahead", async ({ db }) => {
    const [a, b] = replicas(db);
    await tell(a, "server", fault("crm", "Down."), LOCAL);
    await tell(a, "rota", fault("pager", "Down."));
    await a.stop();
    expect(await problems(db)).toEqual(["pager"]);
    pass(DAY);
    expect(await problems(db)).toEqual([]);
    await tell(a, "rota", fault("pager", "Down."));
    pass(-DAY / 2);
    await tell(b, "rota", ok("pager", "Up"));
    expect(await problems(db)).toEqual([]);
    pass(40 * DAY);
    expect(await b.sync()).toEqual({});
  });

  test("a removed part is forgotten once no replica has it", async ({ db }) => {
    const [a, b] = replicas(db);
    for (const one of [a, b]) await tell(one, "server", fault("crm", "Down."), LOCAL);
    await tell(a, "model", fault("crm", "Down."));
    a.keepOnly("server", []);
    await a.sync();
    expect(await problems(db)).toEqual(["crm", "crm"]);
    b.keepOnly("server", []);
    expect(Object.values(await b.sync())).toMatchObject([{ kind: "model" }]);
  });

  test("replicas that write together lose nothing, and no text keeps a secret", async ({ db }) => {
    const said = "tinplate-secret, tin7, https://u:tinplate@host/?token=tinplate2 \0\ud800";
    await Promise.all(replicas(db).map((one, n) => tell(one, "rota", fault(`${n} tinplate-secret`, said, said))));
    expect((await problems(db)).sort()).toEqual(["0 [secret]", "1 [secret]", "2 [secret]"]);
    expect((await loadParts(db)).stored).not.toMatch(/tinplate|tin7/);
  });

  test("a member of an admins' group is told, however many tasks a schedule has run since", async ({ db }) => {
    const place = { platform: "slack", channel: "C1", thread: "1" };
    await touchThread(db, { id: "t", place, createdAt: 0 });
    for (let n = 0; n < 120; n++) {
      const owner = n ? { person: "daily", source: "daily" } : { person: "U2" };
      await putTask(db, { id: `task${n}`, thread: "t", started_at: n, outcome: "answered", ...owner });
    }
    const platform = {
      name: "slack",
      person: async (_place, id) => ({ id, name: id, standing: "member", groups: ["S9"] }),
      channels: { dm: (id) => (id === "S9" ? Promise.reject(new SendError("refused", "No.")) : Promise.resolve(id)) },
    };
    const [health] = replicas(db);
    const deps = { db, settings, health, platforms: [platform], notify: vi.fn(), log: silentLog };
    await tell(health, "rota", fault("pager", "Down."));
    pass(LIMITS.brokenMs);
    await queueNotices(await health.sync((parts) => assignNotice(parts, deps)), deps);
    expect(deps.notify.mock.calls.map(([, dm]) => dm)).toEqual(["U1", "U2"]);
  });

  test("admins get one notice among replicas and through a crash, and another only after a recovery", async ({
    db,
  }) => {
    let isDown = true;
    async function dm(person) {
      if (isDown) throw new SendError("unavailable", "Down.");
      if (person !== "U1") throw new SendError("refused", "No such person.");
      return { platform: "slack", channel: "D1", direct: true };
    }
    const platform = { name: "slack", messageChars: 4000, channels: { dm } };
    const queue = (id, place, text) => notify(db, () => {}, platform, { id, place, post: { text: String(text) } });
    async function chore(health, send = queue) {
      const deps = { db, settings, health, platforms: [platform], notify: send, log: silentLog };
      return queueNotices(await health.sync((parts) => assignNotice(parts, deps)), deps);
    }
    const sent = async () => (await db.selectFrom("outbox").select("content").execute()).map(({ content }) => content);
    const [a, b, c] = replicas(db);
    const everywhere = () => Promise.all([a, b, c].map((one) => chore(one)));

    await tell(a, "model", fault("main", "Down.", "Mend it."));
    await tell(a, "rota", fault("pager", "Down."));
    await tell(a, "rota", warning("phone", "Slow."));
    expect(await everywhere()).toEqual([true, true, true]);
    pass(LIMITS.brokenMs);
    await tell(a, "model", fault("main", "Down.", "Mend it."));
    expect(await everywhere()).toEqual([false, false, false]);
    isDown = false;
    await chore(a, (...notice) => queue(...notice).then(() => Promise.reject(new Error("The process died."))));
    await everywhere();
    await db.deleteFrom("seen").execute();
    await tell(b, "model", fault("main", "Still down."));
    await everywhere();
    expect(await sent()).toEqual([expect.stringMatching(/^(?!.*phone).*Model `main`, since .*Mend it.*rota `pager`/)]);

    await tell(c, "model", ok("main", "Answered"));
    await tell(a, "model", fault("main", "Down anew."));
    pass(LIMITS.brokenMs);
    await everywhere();
    // The model may have recovered while nobody used it.
    expect(await sent()).toHaveLength(1);
    await tell(b, "model", fault("main", "Down anew."));
    await everywhere();
    expect((await sent()).slice(1)).toEqual([expect.stringMatching(/^(?!.*pager).*Down anew/)]);
  });
});
