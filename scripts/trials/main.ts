import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { InvalidArgumentError, Option, program } from "commander";
import { explain } from "../../src/lib/errors.ts";
import { suggest } from "../../src/lib/suggest.ts";
import { mask } from "../../src/lib/text.ts";
import { BUILT_BOT } from "../../test/support/team.ts";
import { atLeast } from "../soak/flags.ts";
import { attempt } from "./attempt.ts";
import { judge } from "./judge.ts";
import { chooseModel } from "./model.ts";
import { describeResult, summarise } from "./report.ts";
import { HALVES, TASKS } from "./tasks.ts";

function temperature(text) {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError("Give a number such as 0 or 0.7.");
  return Number(text);
}

const flags = program
  .description("Runs everyday tasks through the real bot against a model, and judges what each did and answered.")
  .argument("[folder]", "an agent's folder, of which only the model and its key are used")
  .option("--endpoint-url <url>", "a server, in place of a folder; its key comes from API_KEY")
  .option("--model <name>", "an id, or a name in the folder's models")
  .option("--context-tokens <n>", "the window, in place of the folder's or the server's", atLeast(1))
  .option("--temperature <n>", "sent with each request", temperature)
  .addOption(new Option("--half <name>", "only this half of the tasks").choices(Object.keys(HALVES)))
  .option("--only <names...>", "only these tasks")
  .option("--timeout <seconds>", "for one task", atLeast(1), 600)
  .option("--log <file>", "write each request and its reply there, as JSON lines")
  .parse()
  .opts();
if (!existsSync(BUILT_BOT)) program.error("Scripts and charts need the built bot. Run npm run build first.");

const offered = TASKS.filter(({ half }) => !flags.half || half === flags.half);
const names = offered.map(({ name }) => name);
const stray = flags.only?.find((name) => !names.includes(name));
if (stray) program.error(`There is no task "${stray}". ${suggest(stray, names)}`);
const tasks = offered.filter(({ name }) => flags.only?.includes(name) ?? true);

// npm runs a script in the package's folder, and paths are meant from where the user stands.
const cwd = process.env.INIT_CWD ?? process.cwd();
const log = flags.log && resolve(cwd, flags.log);
const interrupt = new AbortController();
const results = [];
try {
  if (log) writeFileSync(log, "");
  const chosen = await chooseModel(program.args[0], flags, cwd);
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupt.abort(new Error("Interrupted.")));
  console.log(`${chosen.model.id}, with a window of ${chosen.model.contextTokens} tokens\n`);
  for (const task of tasks) {
    const outcome = await attempt(task, chosen, {
      timeoutMs: flags.timeout * 1000,
      signal: interrupt.signal,
      onRequest(exchange) {
        if (log) appendFileSync(log, `${mask(JSON.stringify({ task: task.name, ...exchange }), chosen.secrets)}\n`);
      },
    });
    results.push({ task, ...outcome, ...judge(task, outcome) });
    console.log(mask(describeResult(results.at(-1)), chosen.secrets));
  }
} catch (error) {
  console.error(explain(error));
  process.exitCode = 1;
}
if (results.length) console.log(`\n${summarise(results)}`);
