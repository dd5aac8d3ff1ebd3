import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, SECOND } from "../../src/lib/limits.ts";
import { uses } from "../../test/support/model.ts";
import { absolute, amount } from "./figures.ts";
import { answering, answerTo, Rig } from "./rig.ts";
import { multiply } from "./store.ts";

const OPEN = 10_000;
const IDLE_MS = 20 * SECOND;
const TIMED = { waits: 20, ms: 3 * SECOND, apartMs: 130 };
/** Linux counts a process's time in hundredths of a second. */
const TICK_MS = 10;

function cpuMs({ bots: [{ pid }] }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

/** What many open waits cost an idle bot, beside one with as many finished threads, and how late further waits wake among them. */
export const waits = (platform, { entry }) =>
  Rig.with(platform, [entry, entry], async (rigs) => {
    for (const rig of rigs) {
      await rig.warm();
      rig.model.script = () => uses(["wait", { seconds: DAY / SECOND }]);
      await rig.team.mention("Wait a day.").shows("Waiting for 1 day");
      await rig.quiet();
      await rig.kill();
      rig.model.script = answering();
    }
    await multiply(rigs[0].team.env.DATA_DIR, [2, OPEN]);
    await multiply(rigs[1].team.env.DATA_DIR, [OPEN, 2]);
    await Promise.all(rigs.map((rig) => rig.warm()));
    // The catch-up after a start reads the newest threads, and pauses for rate limits.
    await Promise.all(rigs.map((rig) => rig.quiet(2000)));

    const before = rigs.map(cpuMs);
    await sleep(IDLE_MS);
    const cpu = rigs.map((rig, n) => (100 * (cpuMs(rig) - before[n])) / IDLE_MS);
    const mb = rigs.map((rig) => rig.memory().mb);
    const late = await lateness(rigs[0]);
    const name = `${amount(OPEN)} open waits, beside as many finished threads`;
    return [
      absolute(`${name}: memory, in MB`, mb, "under 10 more", mb[0] - mb[1] < 10),
      absolute(`${name}: idle, in % of a core`, cpu, "under 1 more", cpu[0] - cpu[1] < 1),
      absolute(
        `The latest of ${TIMED.waits} further waits to wake, in ms after its time`,
        [late],
        "2,000",
        late <= 2000,
      ),
    ];
  });

/** From the model's call of `wait` to its next request, less the length of the wait. */
async function lateness(rig) {
  const [calledAt, late] = [new Map(), []];
  rig.model.script = (request) => {
    const job = answerTo(request);
    if (!request.results.length)
      return calledAt.set(job, performance.now()) && uses(["wait", { seconds: TIMED.ms / SECOND }]);
    late.push(performance.now() - calledAt.get(job) - TIMED.ms);
    return answering()(request);
  };
  const tasks = [];
  // A channel of its own, since the stored waits are far over one channel's limit.
  const channel = rig.chat.channels[1];
  for (let n = 0; n < TIMED.waits; n++) {
    tasks.push(rig.open((job) => rig.team.mention(job, { channel })).answered);
    await sleep(TIMED.apartMs);
  }
  await Promise.all(tasks);
  if (Math.min(...late) < 0) throw new Error("A wait ended before its time.");
  return Math.max(...late);
}
