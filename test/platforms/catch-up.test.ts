import { describe, expect } from "vitest";
import { CatchUp } from "../../src/bot/inbox/catch-up.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/lib/limits.ts";
import { READ_RETRY_DELAYS } from "../../src/platforms/common/failures.ts";
import { heardKey, storedCursors } from "../../src/store/cursors.ts";
import { memoryLog } from "../support/log.ts";
import { onBothStores } from "../support/stores.ts";
import { offline } from "./discord/harness.ts";
import { setUp, skipTime } from "./slack/harness.ts";

// A failing read is retried as often as ever, but without the pauses, which `skipTime` cannot skip.
READ_RETRY_DELAYS.fill(1);

/** Each gives a stand-in, its adapter, and a way to break and to count the reads of a channel or thread. */
const SERVICES = {
  async slack() {
    const { slack: chat, platform } = await setUp();
    const broken = new Set();
    const idOf = ({ method, args }) => (/history|replies/.test(method) ? (args.ts ?? args.channel) : undefined);
    chat.callFault = (method, args) => (broken.has(idOf({ method, args })) ? "server-error" : undefined);
    await platform.person({}, chat.people.member);
    return { chat, platform, broken, reads: (id) => chat.calls.filter((call) => idOf(call) === id).length };
  },
  async discord() {
    const { discord: chat, platform, callsTo } = await offline();
    const broken = new Set();
    const READ = "GET /channels/:id/messages";
    chat.routeFault = (method, [id]) => method === READ && broken.has(id) && "server-error";
    await platform.person({ guild: chat.guildId }, chat.people.member);
    return { chat, platform, broken, reads: (id) => callsTo(READ).filter(({ ids }) => ids[0] === id).length };
  },
};

async function stage(name, db) {
  const service = await SERVICES[name]();
  const heard = new Set();
  const unstorable = new Set();
  const start = async () => {
    const receive = async (arrival) => {
      const { text } = await arrival.read();
      if (!unstorable.has(text)) return void heard.add(text);
      catchUp.fellBehind();
      throw new Error("disk full");
    };
    const catchUp = new CatchUp(service.platform, receive, db, memoryLog());
    await catchUp.start();
    await catchUp.advance();
    return catchUp;
  };
  const say = (spot, text) => {
    skipTime(5);
    const said = service.chat.say(spot, text, { offline: true });
    skipTime(5);
    return said;
  };
  const [first, second] = service.chat.channels.map((channel) => ({ channel }));
  return { ...service, heard, unstorable, start, say, first, second };
}

async function wait(catchUp, ms, step = ms) {
  for (let waited = 0; waited < ms; waited += step) {
    skipTime(step);
    await catchUp.advance();
  }
}

onBothStores((test) => {
  describe.for(Object.keys(SERVICES))("%s", (name) => {
    for (const part of ["channel", "thread"]) {
      test(`a failing ${part} holds up nothing else, is tried ever less often, and loses nothing`, async ({ db }) => {
        const { broken, reads, heard, start, say, first, second } = await stage(name, db);
        await start();
        const opening = say(first, "opening");
        say(opening, "reply");
        say(second, "elsewhere");
        broken.add(opening[part]);
        const catchUp = await start();
        expect([...heard]).toEqual(
          expect.arrayContaining(part === "thread" ? ["opening", "elsewhere"] : ["elsewhere"]),
        );
        const [perTry, elsewhere] = [reads(opening[part]), reads(second.channel)];
        await wait(catchUp, 20 * SECOND, 5 * SECOND);
        expect(reads(opening[part])).toBeLessThanOrEqual(4 * perTry);
        await wait(catchUp, 4 * MINUTE, 2 * MINUTE);
        expect(reads(second.channel)).toBe(elsewhere);
        broken.clear();
        await start();
        expect([...heard].sort()).toEqual(["elsewhere", "opening", "reply"]);
      });
    }

    test("a message that cannot be stored holds up only the rest of its thread", async ({ db }) => {
      const { unstorable, reads, heard, start, say, first } = await stage(name, db);
      await start();
      say(say(first, "opening"), "reply");
      say(first, "other");
      unstorable.add("opening");
      const catchUp = await start();
      const before = reads(first.channel);
      unstorable.clear();
      await wait(catchUp, 5 * SECOND);
      expect([[...heard], reads(first.channel)]).toEqual([["other", "opening", "reply"], before]);
    });

    test("a cursor in the future loses nothing, and brings nothing from before the first start", async ({ db }) => {
      const { heard, start, say, first } = await stage(name, db);
      say(first, "old");
      await start();
      await storedCursors(db).set(heardKey(name), String(Date.now() + DAY));
      say(first, "missed");
      await start();
      expect([...heard]).toEqual(["missed"]);
      expect(Number(await storedCursors(db).get(heardKey(name)))).toBeLessThanOrEqual(Date.now());
    });
  });

  for (const days of [3, -3]) {
    test(`a clock that is ${days} days off, and is then corrected, loses nothing`, async ({ db }) => {
      const { chat, platform, heard, start, say, first } = await stage("slack", db);
      const jump = (ms) => {
        skipTime(0);
        const before = Date.now.getMockImplementation();
        Date.now.mockImplementation(() => before() + ms);
        chat.workspace.aheadMs -= ms;
      };
      say(first, "old");
      skipTime(5 * SECOND);
      jump(days * DAY);
      await wait(await start(), 5 * MINUTE, MINUTE);
      say(first, "while wrong");
      skipTime(HOUR);
      await start();
      say(first, "before the correction");
      jump(-days * DAY);
      await start();
      expect([...heard]).toEqual(["while wrong", "before the correction"]);
      expect(Math.abs(platform.now() - Date.now())).toBeLessThan(5 * SECOND);
    });
  }
});
