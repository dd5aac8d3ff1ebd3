// Part of the build. It saves what Playwright's server lists, so that a bot need not start it to know its tools.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { silentLog as log } from "../src/lib/log.ts";
import { assetPath } from "../src/lib/package.ts";
import { McpClient } from "../src/mcp/client.ts";

// A fork may have deleted the browser plug-in.
if (!existsSync(new URL("../src/plugins/browser", import.meta.url))) process.exit();
const { playwrightProgram, writeConfig } = await import("../src/plugins/browser/launch.ts");

// Listing starts no browser, so the build needs none.
const config = await writeConfig(process.execPath);
const scratch = dirname(config);
const client = new McpClient({ endpoint: async () => playwrightProgram(config, scratch, scratch), secrets: [], log });
await client.start();
await client.stop();
rmSync(scratch, { recursive: true });
if (!client.catalog) throw client.error;

const file = assetPath("browser-tools.json");
mkdirSync(dirname(file), { recursive: true });
writeFileSync(file, JSON.stringify({ tools: client.catalog.tools }));
