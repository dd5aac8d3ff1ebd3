// Runs the cases, and names each to the parent first, which can then end and report one that hangs.
import { recipes, textOf } from "./hostile.ts";
import { TARGETS } from "./targets.ts";

/** Less CPU time than this is too little to tell growth from noise. */
const NOTICED_MS = 200;
const MOST_MS = 2000;
/** Of an eighth of the text, linear work takes an eighth of the time, and quadratic work a 64th. */
const SHRINK = 8;
const MOST_GROWTH = 32;

const [folder, seed, count] = process.argv.slice(2);
const tell = (message: object) => new Promise((resolve) => process.send(message, resolve));

/** The least CPU time of some tries, which leaves out loading, compiling and the machine's other work. */
async function cpuMs(work: () => unknown, enough: number): Promise<number> {
  let least = Number.POSITIVE_INFINITY;
  for (let tries = 0; tries < 3 && least > enough; tries++) {
    const start = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(start);
    least = Math.min(least, (user + system) / 1000);
  }
  return least;
}

for (const [target, { size, marks, leads = [], run }] of Object.entries(TARGETS)) {
  for (const recipe of recipes(marks, leads, Number(seed), Number(count))) {
    await tell({ starts: `${target}: ${JSON.stringify(recipe)}` });
    const [large, small] = [size, size / SHRINK].map((length) => textOf(recipe, length));
    try {
      const ms = await cpuMs(() => run(large, folder), NOTICED_MS);
      const growth = ms > NOTICED_MS ? ms / (await cpuMs(() => run(small, folder), 0)) : 0;
      const slow = ms > MOST_MS || growth > MOST_GROWTH;
      const problem = `took ${Math.round(ms)} ms, ${Math.round(growth)} times as long as 1/${SHRINK} of it`;
      await tell({ target, ms, problem: slow ? problem : undefined });
    } catch (error) {
      await tell({ problem: `threw ${error}` });
    }
  }
}
process.exit();
