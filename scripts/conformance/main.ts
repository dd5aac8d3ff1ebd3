// Runs the MCP project's client scenarios through the tool layer. Usage: npm run conformance [-- SCENARIO...]
import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import PQueue from "p-queue";

const CLIENT = "node --import tsx scripts/conformance/client.ts";
const suite = createRequire(import.meta.url).resolve("@modelcontextprotocol/conformance/dist/index.js");
const cwd = fileURLToPath(new URL("../..", import.meta.url));
const conformance = (...args: string[]) => promisify(execFile)(process.execPath, [suite, ...args], { cwd });

async function allScenarios(): Promise<string[]> {
  const { stdout } = await conformance("list", "--client");
  return stdout.match(/(?<=^ +- )\S+/gm) ?? [];
}

/** The suite exits non-zero on a failed check, a warning, a timeout or a client that crashed. */
async function passes(scenario: string): Promise<boolean> {
  try {
    await conformance("client", "--command", CLIENT, "--scenario", scenario, "--timeout", "120000");
    console.log(`pass  ${scenario}`);
    return true;
  } catch (error) {
    console.log(`FAIL  ${scenario}\n${error.stdout}\n${error.stderr}`);
    return false;
  }
}

if (Number.parseInt(process.versions.node, 10) < 22) {
  console.error(`The conformance suite needs Node 22 or newer, and this is ${process.version}.`);
  process.exit(1);
}
const scenarios = process.argv.length > 2 ? process.argv.slice(2) : await allScenarios();
const queue = new PQueue({ concurrency: availableParallelism() });
const passed = (await queue.addAll(scenarios.map((scenario) => () => passes(scenario)))).filter(Boolean).length;
console.log(`\n${passed} of ${scenarios.length} scenarios passed`);
process.exitCode = passed > 0 && passed === scenarios.length ? 0 : 1;
