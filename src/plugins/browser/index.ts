import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { JsonObject } from "../../agent/model.ts";
import type { ToolResult } from "../../agent/toolbox.ts";
import type { ServerSettings } from "../../config/settings.ts";
import { NO_BROWSER, type Profile, type Traits } from "../../mcp/servers/profile.ts";
import { explain, ThreadlingError } from "../../util/errors.ts";
import { MB, SECOND } from "../../util/limits.ts";
import { mask } from "../../util/text.ts";
import type { Filter, Resolve } from "./proxy.ts";

type BrowserSettings = ServerSettings & { type: "browser" };

const BROWSERS = 8;
/** Without it, whoever waits for a place would take each browser between two of its steps, and no task would finish. */
const KEEP_MS = 20 * SECOND;
const NOWHERE = "http://nowhere.invalid";
const PROGRAMS = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
];
const RUNS_CODE = /unsafe|run_code|evaluate/;
const SNAPSHOT_LINK = /^- \[Snapshot\]\(.*(page-[\w-]+\.yml)\)$/m;

async function findBrowser({ executablePath }: BrowserSettings): Promise<string> {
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
      // Pages use their context's proxy. This one leads nowhere, and takes Chromium's own calls home.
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
  outputMaxSize: 200 * MB,
});

/** `filename` would let a tool that only looks overwrite files, and keeps what it sees from the model. */
const withoutFilename = ({ filename: _, ...rest }: JsonObject): JsonObject => rest;

function adapt(server: string, tool: string, traits: Traits): Traits {
  const properties = withoutFilename((traits.parameters.properties ?? {}) as JsonObject);
  const policy = RUNS_CODE.test(tool) ? "deny" : traits.readOnly ? "allow" : "ask";
  return { ...traits, parameters: { ...traits.parameters, properties }, policy, grant: `${server}/*` };
}

/** The proxy would refuse too, but without words for HTTPS; and it never sees `file:` or `view-source:`. */
async function checkUrl(given: unknown, filter: Filter): Promise<string> {
  const text = String(given).trim();
  if (text === "about:blank") return text;
  const hasScheme = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(text);
  const spelled = hasScheme ? text : `${text.startsWith("localhost") ? "http" : "https"}://${text}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("Blocked: the browser opens only http and https URLs.");
  await filter.addressesOf(url.hostname, Number(url.port) || (url.protocol === "https:" ? 443 : 80));
  return url.href;
}

/** After an action the server only links to the page's snapshot. The model needs it to take its next step. */
async function withSnapshot(result: ToolResult, folder: string, secrets: readonly string[]): Promise<ToolResult> {
  const name = SNAPSHOT_LINK.exec(result.text)?.[1];
  const snapshot = name && (await readFile(join(folder, name), "utf8").catch(() => undefined));
  if (!name || snapshot === undefined) return result;
  await rm(join(folder, name), { force: true });
  return { ...result, text: result.text.replace(SNAPSHOT_LINK, () => mask(snapshot, secrets)) };
}

/** The server's settings file, outside every workspace. Without a filter, its pages could reach nothing. */
async function writeConfig(settings: BrowserSettings, filter?: Promise<Filter>): Promise<string> {
  const executablePath = await findBrowser(settings);
  const proxy = (await (await filter)?.listen()) ?? NOWHERE;
  const file = join(await mkdtemp(join(tmpdir(), "threadling-browser-")), "config.json");
  await writeFile(file, JSON.stringify(configFor(executablePath, proxy)));
  return file;
}

/** Playwright's server: a headless browser with an empty profile, behind the filter. */
export function browser(settings: BrowserSettings, secrets: readonly string[], resolve?: Resolve): Profile {
  let filtering: Promise<Filter> | undefined;
  const filter = (): Promise<Filter> => {
    filtering ??= import("./proxy.ts").then(({ Filter }) => new Filter(settings.allowHosts, resolve));
    return filtering;
  };
  // Reading the list has a file of its own, so that the proxy is not loaded until someone browses.
  const configs = new Map<boolean, Promise<string>>();
  const configOnce = (listsOnly: boolean): Promise<string> => {
    const writing = configs.get(listsOnly) ?? writeConfig(settings, listsOnly ? undefined : filter());
    configs.set(listsOnly, writing);
    writing.catch(() => configs.delete(listsOnly));
    return writing;
  };
  return {
    places: BROWSERS,
    keepMs: KEEP_MS,
    async endpoint({ own, room }, listsOnly) {
      const config = await configOnce(listsOnly);
      const cli = join(dirname(createRequire(import.meta.url).resolve("@playwright/mcp/package.json")), "cli.js");
      await mkdir(own, { recursive: true });
      // The server uploads only from its working folder, and names files relative to it.
      const args = [cli, "--config", config, "--output-dir", join(own, "browser")];
      return { type: "stdio", command: process.execPath, args, cwd: room };
    },
    adapt: ({ name }, traits) => adapt(settings.name, name, traits),
    async call(given, { own }, send) {
      const args = withoutFilename(given);
      try {
        if (args.url) args.url = await checkUrl(args.url, await filter());
      } catch (error) {
        return { outcome: "failed", text: explain(error) };
      }
      return withSnapshot(await send(args), join(own, "browser"), secrets);
    },
    async stop() {
      const remove = async (file: Promise<string>): Promise<void> => rm(dirname(await file), { recursive: true });
      await Promise.allSettled([...configs.values()].map(remove));
      // Closing one that never listened is an error.
      await filtering?.then((made) => made.close()).catch(() => {});
    },
  };
}
