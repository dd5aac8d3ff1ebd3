// npm run fuzz -- [--seed N] [--count N]
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { fuzz } from "../test/fuzz/fuzz.ts";

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: String(randomInt(2 ** 31)) },
    count: { type: "string", default: "1000" },
  },
});
if (!/^\d+ [1-9]\d*$/.test(`${values.seed} ${values.count}`)) {
  console.error("--seed and --count take whole numbers, such as --seed 1 --count 200.");
  process.exit(2);
}

console.log(`Seed ${values.seed}, ${values.count} texts for each parser.`);
const { failures, slowestMs } = await fuzz(Number(values.seed), Number(values.count));
for (const [target, ms] of Object.entries(slowestMs)) console.log(`${target.padEnd(20)} at most ${ms} ms`);
console.log(failures.join("\n") || "No failures.");
process.exitCode = failures.length ? 1 : 0;
