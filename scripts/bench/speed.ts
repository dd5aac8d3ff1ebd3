import { once } from "node:events";
import { deferred } from "../../test/support/until.ts";
import { absolute, both, interleave, relative } from "./figures.ts";
import { answering, BASELINE, lookingUp, Rig } from "./rig.ts";

const TYPICAL = { modelMs: 400, roundTripMs: 100 };
/** The model's delay, and the answer's way to the platform. */
const LEAST_MS = TYPICAL.modelMs + TYPICAL.roundTripMs / 2;

/** Single tasks, a restart and memory, beside the baseline. */
export const turns = (platform, { entry, turns, runs }) =>
  Rig.with(platform, [entry, BASELINE], async (rigs) => {
    const tasks = (script, roundTripMs = 0) =>
      interleave(rigs, turns, (rig) => {
        rig.model.script = script;
        rig.chat.roundTripMs = roundTripMs;
        return rig.task();
      });

    for (const rig of rigs) await rig.warm();
    const restart = await interleave(rigs, runs, async (rig) => ({ ms: await rig.kill().then(() => rig.warm()) }));
    const plain = await tasks(answering());
    const memory = rigs.map((rig) => rig.memory());
    const five = await tasks(lookingUp(5));
    const typical = await tasks(answering({ delayMs: TYPICAL.modelMs }), TYPICAL.roundTripMs);
    const [stop] = await interleave(rigs.slice(0, 1), turns, stopping);
    return [
      relative("A typical turn, beside the least possible time", [typical[0].ms, LEAST_MS], "ms", 1.04),
      relative("A typical turn", both(typical, "ms"), "ms"),
      relative("A plain turn", both(plain, "ms"), "ms", 2),
      relative("A five-tool task", both(five, "ms"), "ms", 1.7),
      absolute("Model requests for five tools", both(five, "requests"), "6", five[0].requests === 6),
      absolute("Platform calls for a plain turn", both(plain, "calls"), "at most 4", plain[0].calls <= 4),
      absolute("First request with eight tools, bytes", both(plain, "bytes")),
      relative("Restart until connected", both(restart, "ms"), "ms", 1.5),
      absolute("From `stop` until the model request is cancelled, ms", [stop.ms], "at most 200", stop.ms <= 200),
      relative("Memory after a few turns", both(memory, "mb"), "MB", 1.4),
    ];
  });

async function stopping(rig) {
  const asked = deferred();
  rig.chat.roundTripMs = 0;
  rig.model.script = () => asked.resolve;
  const thread = rig.team.mention("wait");
  const cancelled = once(await asked.promise, "close");
  await rig.quiet();
  const from = performance.now();
  thread.reply("stop");
  await cancelled;
  const ms = performance.now() - from;
  await thread.shows("Stopped");
  return { ms };
}

/** Each burst meets a fresh process, so that the peak memory is its own. */
export async function burst(platform, { entry, burst: size, runs }) {
  const fewest = { [entry]: size, [BASELINE]: size };
  const figures = await interleave([entry, BASELINE], runs, (bot) =>
    Rig.with(platform, [bot], async ([rig]) => {
      await rig.warm();
      rig.model.script = answering({ delayMs: 1000 });
      const { seconds, tasks } = await rig.burst(size);
      fewest[bot] = Math.min(fewest[bot], await rig.answeredOnce(tasks));
      return { seconds, ...rig.memory() };
    }),
  );
  const name = `${size} tasks at once`;
  return [
    absolute(
      `${name}: answered once, in the worst run`,
      [fewest[entry], fewest[BASELINE]],
      "all",
      fewest[entry] === size,
    ),
    relative(`${name}: time`, both(figures, "seconds"), "s", 1.4),
    relative(`${name}: peak memory`, both(figures, "peakMb"), "MB", 1.4),
  ];
}
