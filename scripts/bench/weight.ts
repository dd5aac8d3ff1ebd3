// What the agent that people really get weighs: its first request, many channels at once, its import and its install.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { says, uses } from "../../test/support/model.ts";
import { absolute, both, interleave, relative } from "./figures.ts";
import { answering, answerTo, Rig } from "./rig.ts";

/** Two steps of half a second, to match a plain task's one. */
function writing(request) {
  const path = `${request.text.match(/job\d+x/)}.txt`;
  const reply = request.results.length ? says(answerTo(request)) : uses(["files__write_file", { path, content: path }]);
  return { ...reply, delayMs: 500 };
}

export async function defaults(platform, { entry, burst, runs }) {
  const figures = await interleave([writing, answering({ delayMs: 1000 })], runs, (script) =>
    Rig.with(platform, [entry], async ([rig]) => {
      await rig.warm({ servers: undefined });
      const [{ bytes }] = rig.model.requests;
      rig.model.script = script;
      const { seconds } = await rig.burst(burst);
      const written = rig.model.requests.filter(({ results }) => /wrote/i.test(results[0] ?? "")).length;
      if (script === writing && written !== burst) throw new Error(`Only ${written} files were written.`);
      return { bytes, seconds, ...rig.memory() };
    }),
  );
  const [{ bytes, peakMb }] = figures;
  return [
    absolute("The default agent's first request, bytes", [bytes], "at most 12,000", bytes <= 12_000),
    relative(`${burst} channels write a file at once, beside as many plain tasks`, both(figures, "seconds"), "s", 1.5),
    absolute("… peak memory with every child process, MB", [peakMb], "at most 300", peakMb <= 300),
  ];
}

function importTime(modules) {
  const script = `const from = performance.now();
    for (const name of ${JSON.stringify(modules)}) await import(name);
    console.log(performance.now() - from);`;
  return { ms: Number(execFileSync(process.execPath, ["--input-type=module", "-e", script])) };
}

/** An install from the tarball, as `du` counts it. */
function installedMb() {
  const folder = mkdtempSync(join(tmpdir(), "threadling-bench-"));
  try {
    execFileSync("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder]);
    const [tarball] = readdirSync(folder);
    execFileSync("npm", ["install", "--silent", "--prefix", folder, join(folder, tarball)], { cwd: folder });
    return Number.parseInt(execFileSync("du", ["-sm", join(folder, "node_modules")]).toString(), 10);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function library({ turns }) {
  const alone = ["@huggingface/inference", "@modelcontextprotocol/sdk/client/index.js"];
  const times = await interleave([["threadling"], alone], turns, importTime);
  const mb = installedMb();
  return [
    relative('`import "threadling"`, beside the model\'s and the MCP client alone', both(times, "ms"), "ms", 1.3),
    absolute("Installed size, MB", [mb], "at most 360", mb <= 360),
  ];
}
