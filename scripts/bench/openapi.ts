// How long an OpenAPI document takes to become tools: in a new process, from `new Agent` to its first answer.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { promisify } from "node:util";
import { dump } from "js-yaml";
import { MB } from "../../src/lib/limits.ts";
import { says, startModel } from "../../test/support/model.ts";
import { amount, interleave, table, verdict } from "./figures.ts";

const RESOURCES = 250;
const GOAL_MS = 2000;

/** Four operations for each resource, whose schemas refer to each other in cycles. */
function generated() {
  const ref = (n) => ({ $ref: `#/components/schemas/Thing${n % RESOURCES}` });
  const text = (about) => ({
    type: "string",
    description: `The ${about}, as the other systems of the company know it.`,
  });
  const [paths, schemas] = [{}, {}];
  for (let n = 0; n < RESOURCES; n++) {
    const fields = Array.from({ length: 12 }, (_, field) => [`field${field}`, text(`field ${field} of thing ${n}`)]);
    const related = { parent: ref(n), owner: ref(n + 1), parts: { type: "array", items: ref(n + 7) } };
    schemas[`Thing${n}`] = { type: "object", properties: { ...Object.fromEntries(fields), ...related } };
    const content = { "application/json": { schema: ref(n) } };
    const operation = (verb, more) => ({
      operationId: `${verb}Thing${n}`,
      summary: `${verb} thing ${n}`,
      description: `Use this to ${verb} thing ${n}. `.repeat(8),
      responses: { 200: { description: "Done.", content }, 404: { description: "There is none." } },
      ...more,
    });
    const filters = ["owner", "state", "since", "cursor"].map((name) => ({ name, in: "query", schema: text(name) }));
    const writes = { requestBody: { content } };
    paths[`/things${n}`] = { get: operation("list", { parameters: filters }), post: operation("create", writes) };
    paths[`/things${n}/{id}`] = {
      parameters: [{ name: "id", in: "path", required: true, schema: text("id") }],
      get: operation("get"),
      patch: operation("update", writes),
    };
  }
  return { openapi: "3.0.3", info: { title: "Things", version: "1" }, paths, components: { schemas } };
}

async function firstAnswer(model, openapi) {
  const options = { model: "scripted", endpointUrl: model.url, servers: [{ name: "api", openapi, url: model.url }] };
  const script = `const { Agent } = await import("threadling");
    const [from, used] = [performance.now(), process.cpuUsage()];
    const agent = new Agent(${JSON.stringify(options)});
    for await (const _ of agent.run("list or get something"));
    const { user, system } = process.cpuUsage(used);
    console.log(JSON.stringify({ ms: performance.now() - from, cpuMs: (user + system) / 1000 }));
    await agent.close();`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script]);
  if (!model.requests.at(-1).tools.some((name) => name.startsWith("api__")))
    throw new Error(`${openapi} gave no tools.`);
  return JSON.parse(stdout);
}

export async function openApi({ runs, openapi: others }) {
  const folder = mkdtempSync(join(tmpdir(), "threadling-bench-"));
  const model = await startModel();
  model.script = () => says("Done.");
  try {
    const json = JSON.stringify(generated(), null, 2);
    const own = Object.entries({ json, yaml: dump(JSON.parse(json)) }).map(([extension, text]) => {
      const file = join(folder, `${4 * RESOURCES}-operations.${extension}`);
      writeFileSync(file, text);
      return file;
    });
    const files = [...own, ...others.map((file) => resolve(file))];
    const figures = await interleave(files, runs, (file) => firstAnswer(model, file));
    const rows = figures.map(({ ms, cpuMs }, n) => [
      basename(files[n]),
      amount(statSync(files[n]).size / MB, "MB"),
      amount(ms, "ms"),
      amount(cpuMs, "ms"),
      ...(n < own.length ? [`at most ${amount(GOAL_MS, "ms")}`, verdict(ms <= GOAL_MS)] : ["", ""]),
    ]);
    return table(["Document", "Size", "To the first answer", "Processor time", "Goal", "Result"], rows);
  } finally {
    await model.close();
    rmSync(folder, { recursive: true });
  }
}
