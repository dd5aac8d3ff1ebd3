// Writes agent.schema.json, and the generated parts of the reference. With a folder as its argument, it writes there.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { agentSchema } from "../src/loader/settings.ts";
import { commandSections, keySections, variableTable } from "./reference.ts";

const root = join(import.meta.dirname, "..");

function write(path: string, text: string): void {
  const target = join(process.argv[2] ?? root, path);
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, text);
}

/** Replaces what stands between `<!-- generated NAME -->` and `<!-- end -->`. */
function fill(path: string, parts: Record<string, string>): void {
  const page = readFileSync(join(root, path), "utf8");
  const region = /(<!-- generated (\w+) -->).*?(<!-- end -->)/gs;
  write(
    path,
    page.replace(region, (_, start, name, end) => [start, parts[name], end].join("\n\n")),
  );
}

const schema = z.toJSONSchema(agentSchema(), { io: "input", target: "draft-7" });
// The two added keys tell editors that the file may have comments and trailing commas.
const forEditors = { ...schema, allowComments: true, allowTrailingCommas: true };
write("agent.schema.json", `${JSON.stringify(forEditors, null, 2)}\n`);
fill("docs/reference/settings.md", { variables: variableTable(), keys: keySections(schema) });
fill("docs/reference/commands.md", { commands: commandSections() });
