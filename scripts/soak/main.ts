import { program } from "commander";
import { explain } from "../../src/lib/errors.ts";
import { MINUTE, SECOND } from "../../src/lib/limits.ts";
import { atLeast, readFlags } from "./flags.ts";
import { Soak } from "./soak.ts";

const CASES_SHOWN = 5;

const flags = readFlags(
  program
    .description("Runs the built bot through faults on both platforms' stand-ins, and counts what went wrong.")
    .option("--seed <n>", "chooses the tasks and the faults", atLeast(0), 1)
    .option("--tasks <n>", "mentions and webhook deliveries", atLeast(1), 500)
    .option("--kinds <pattern>", "only the kinds of task whose names match", (text) => new RegExp(text))
    .option("--kills <n>", "kill -9s; the other blows are in proportion", atLeast(0), 50)
    .option("--replicas <n>", "more than one run on a PostgreSQL that the soak starts", atLeast(1), 1),
);
const soak = new Soak(flags);

function fail(why) {
  console.error(`\n${why}\nThe bots' log and data are kept in ${soak.team?.dir}.`);
  process.exit(1);
}

function report(findings) {
  const { tasks, weather, fired, startedAt } = soak;
  const errors = tasks.flatMap((task) => task.errors);
  const figures = {
    ...weather.dealt,
    "schedule firings": fired.flat().length,
    "webhook tasks": tasks.filter(({ plan }) => plan.webhook).length,
    "posts elsewhere": tasks.filter(({ plan }) => plan.posts).length,
    "watched alerts": tasks.filter(({ plan }) => plan.watch).length,
    "mentions by an edit": tasks.filter(({ plan }) => plan.edits).length,
    "requests deleted": tasks.filter(({ deleted }) => deleted).length,
    "of those, missed while disconnected": tasks.filter(({ deleted, erased }) => deleted && !erased).length,
    "secrets deleted while down, or erased": tasks.filter(({ removed }) => removed).length,
    "scripts that fill a workspace": tasks.filter(({ plan }) => plan.fills).length,
    "waits, sub-tasks, polls and MCP tasks": tasks.filter(({ plan }) => plan.expects).length,
    "poison inputs": tasks.filter(({ kind }) => kind.startsWith("poison")).length,
    "writes told as unknown": tasks.filter(({ plan, told }) => plan.writes && told?.includes("unknown")).length,
    "clicks made again": tasks.reduce((sum, { clicks }) => sum + Math.max(0, clicks - 1), 0),
    "presses of Retry": errors.length,
  };
  const seconds = Math.round((Date.now() - startedAt) / SECOND);
  console.log(`\nSeed ${flags.seed}: ${flags.tasks} tasks on ${flags.replicas} replica(s) in ${seconds} s, through`);
  for (const [name, number] of Object.entries(figures)) console.log(`  ${name}: ${number}`);
  for (const error of new Set(errors)) console.log(`    after: ${error}`);
  console.log();
  for (const [name, cases] of Object.entries(findings)) {
    console.log(`${name}: ${cases.length}`);
    for (const one of cases.slice(0, CASES_SHOWN)) console.log(`    ${one}`);
  }
}

setTimeout(() => fail("The soak took too long."), 5 * MINUTE + flags.kills * 20 * SECOND + flags.tasks * SECOND);
try {
  await soak.open();
  const findings = await soak.run((round, rounds, answered) => {
    if (round % 10 === 0) console.error(`Round ${round} of ${rounds}: ${answered} tasks answered`);
  });
  report(findings);
  if (Object.values(findings).some((cases) => cases.length)) fail("The soak failed.");
  await soak.team.close();
  process.exit(0);
} catch (error) {
  fail(explain(error));
}
