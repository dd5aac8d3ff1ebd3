// How Playwright's server is started.
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ThreadlingError } from "../../lib/errors.ts";
import { assetPath } from "../../lib/package.ts";
import type { JsonObject, Program } from "../../port/index.ts";
import { KEPT_BYTES } from "./spool.ts";

export const NO_BROWSER = "no-browser";
const NOWHERE = "http://nowhere.invalid";
const PROGRAMS = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
];

export async function findBrowser(executablePath?: string): Promise<string> {
  const { default: which } = await import("which");
  for (const program of executablePath ? [executablePath] : PROGRAMS) {
    const path = await which(program, { nothrow: true });
    if (path) return path;
  }
  const remedy =
    'Install Chromium (apt install chromium) or Chrome, or give its path as the browser\'s "executablePath".';
  if (executablePath) throw new ThreadlingError("browser-path", `There is no program at ${executablePath}.`, remedy);
  throw new ThreadlingError(NO_BROWSER, "No browser is installed.", remedy);
}

const configFor = (executablePath: string, proxy: string): JsonObject => ({
  browser: {
    browserName: "chromium",
    isolated: true,
    launchOptions: {
      executablePath,
      headless: true,
      chromiumSandbox: process.getuid?.() !== 0,
      // Pages use their context's proxy. The browser's proxy is unreachable, which stops Chromium's own background requests.
      proxy: { server: NOWHERE },
      args: [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--disable-quic",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
      ],
    },
    // Without this bypass rule, Chromium would reach loopback directly.
    contextOptions: { proxy: { server: proxy, bypass: "<-loopback>" } },
  },
  webmcp: false,
  codegen: "none",
  outputMaxSize: KEPT_BYTES,
});

/** The server's settings file, outside every workspace. Without a proxy, its pages can reach nothing. */
export async function writeConfig(executablePath: string, proxy = NOWHERE): Promise<string> {
  const file = join(await mkdtemp(join(tmpdir(), "threadling-browser-")), "config.json");
  await writeFile(file, JSON.stringify(configFor(executablePath, proxy)));
  return file;
}

/** The server uploads only from its working folder, and names files relative to it. */
export function playwrightProgram(config: string, cwd: string, output: string): Program {
  const cli = join(dirname(createRequire(import.meta.url).resolve("@playwright/mcp/package.json")), "cli.js");
  return { type: "stdio", command: process.execPath, args: [cli, "--config", config, "--output-dir", output], cwd };
}

/** The build saves the server's list of tools, so that no process starts before someone browses. */
export const readSavedTools = (): Promise<JsonObject[] | undefined> =>
  readFile(assetPath("browser-tools.json"), "utf8").then(
    (json) => JSON.parse(json).tools,
    () => undefined,
  );
