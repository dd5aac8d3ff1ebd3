import { writeFileSync } from "node:fs";
import { z } from "zod";
import { agentSchema } from "../src/loader/settings.ts";

const schema = z.toJSONSchema(agentSchema(), { io: "input", target: "draft-7" });
// The two added keys tell editors that the file may have comments and trailing commas.
const text = JSON.stringify({ ...schema, allowComments: true, allowTrailingCommas: true }, null, 2);
writeFileSync(process.argv[2] ?? new URL("../agent.schema.json", import.meta.url), `${text}\n`);
