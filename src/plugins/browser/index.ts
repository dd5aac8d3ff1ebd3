// The `browser` server: Playwright's MCP server, with a headless browser and an empty profile, behind a filtering proxy.
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { fault, ok } from "../../lib/check.ts";
import { explain, hasCode } from "../../lib/errors.ts";
import { removeFiles } from "../../lib/files.ts";
import { randomId } from "../../lib/ids.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { allowHosts, asHost, text } from "../../lib/schemas.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { resolvePath } from "../../lib/text-file.ts";
import {
  type Check,
  type Driver,
  definePlugin,
  type Host,
  type JsonObject,
  type LaunchedServer,
  type Plugin,
  type ServerEntry,
  type Tool,
  type ToolContext,
  type ToolResult,
} from "../../port/index.ts";
import { findBrowser, NO_BROWSER, playwrightProgram, readSavedTools, writeConfig } from "./launch.ts";
import type { Filter } from "./proxy.ts";
import { createSweeper, Spool } from "./spool.ts";

type Options = Required<ServerEntry> & { allowHosts: string[]; executablePath?: string };

const MAX_BROWSERS = 8;
/** Without this reservation, waiting tasks would evict each browser between two of its steps, and no task would finish. */
const RESERVE_MS = 20 * SECOND;
const LITERAL_HOST = /^([\d.]+|\[.*\]|localhost)$/;
const RUNS_CODE = /unsafe|run_code|evaluate/;

/** `filename` would let a read-only tool overwrite files, and would send its output to a file instead of the model. */
const withoutFilename = ({ filename: _, ...rest }: JsonObject): JsonObject => rest;

/** The proxy would refuse too, but cannot say why over HTTPS; and it never sees `file:` or `view-source:`. */
async function checkUrl(given: unknown, filter: Filter, mayLookUp: boolean): Promise<string> {
  const written = String(given).trim();
  if (written === "about:blank") return written;
  const hasScheme = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(written);
  const spelled = hasScheme ? written : `${written.startsWith("localhost") ? "http" : "https"}://${written}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("Blocked: the browser opens only http and https URLs.");
  if (!mayLookUp && !LITERAL_HOST.test(url.hostname)) return url.href;
  await filter.addressesOf(
    url.hostname,
    Number(url.port) || (url.protocol === "https:" ? 443 : 80),
    url.protocol === "http:",
  );
  return url.href;
}

/** Over HTTPS, Chromium reports the filter's refusal of a redirect or a link as if the site were down. */
function withFilterNote(result: ToolResult): ToolResult {
  if (!result.text.includes("ERR_TUNNEL_CONNECTION_FAILED")) return result;
  const note =
    "[The site did not refuse: the bot's own filter blocked an address that is not public, or could not reach it.]";
  return { ...result, text: `${result.text}\n${note}` };
}

/** The server lists its tools without starting the browser. A snapshot of the blank page starts it, and visits nothing. */
async function checkStart(host: Host, server: LaunchedServer, folder: string): Promise<Check[]> {
  const doctor = host.scopeAt(
    { platform: "terminal", channel: "doctor" },
    { id: "doctor", name: "doctor", standing: "member", groups: [] },
  );
  const scope = { ...doctor, workspace: folder, threadWorkspace: folder };
  const snapshot = (await server.tools(scope)).tools.find(({ id }) => id.endsWith("/browser_snapshot"));
  if (!snapshot) return [];
  const signal = AbortSignal.timeout(MINUTE);
  const context: ToolContext = {
    ...scope,
    signal,
    callId: "doctor",
    resumeKey: "",
    pause: ({ label }) => ({ outcome: "failed", text: String(label) }),
    startSubtask() {},
    callTool: () => Promise.reject(),
    assertAllowed() {},
    sources: async () => [],
    useFiles: async () => {},
    progress() {},
    elicit: async () => ({ action: "cancel" }),
  };
  const result = await snapshot.run({}, context);
  if (result.outcome === "ok") return [ok("Browser", "It starts.")];
  const remedy = "Check that Chromium or Chrome starts for this user, or name another with BROWSER_PATH.";
  return [fault("Browser", `It does not start: ${clip(oneLine(result.text), 300)}`, remedy)];
}

function browser(host: Host<Options>): Plugin {
  const { options } = host;
  let filtering: Promise<Filter> | undefined;
  const loadFilter = (): Promise<Filter> => {
    filtering ??= import("./proxy.ts").then(({ Filter }) => new Filter(options.allowHosts));
    return filtering;
  };
  // A process that only lists the tools gets a separate config file, so that the proxy is not loaded until someone browses.
  const configs = new Map<boolean, Promise<string>>();
  const configure = async (listsOnly: boolean): Promise<string> =>
    writeConfig(await findBrowser(options.executablePath), listsOnly ? undefined : await (await loadFilter()).listen());
  const configOnce = (listsOnly: boolean): Promise<string> => {
    const writing = configs.get(listsOnly) ?? configure(listsOnly);
    configs.set(listsOnly, writing);
    writing.catch(() => configs.delete(listsOnly));
    return writing;
  };

  const endpoint: Driver["endpoint"] = async (folders, listsOnly) => {
    const config = await configOnce(listsOnly);
    const { folder, output } = new Spool(dirname(config), folders);
    await mkdir(output, { recursive: true });
    return playwrightProgram(config, folder, output);
  };
  const tools: Driver["tools"] = () => findBrowser(options.executablePath).then(readSavedTools);
  const sweepLater = createSweeper();
  const group = { name: options.name, summary: "a real browser, to click, type and see pages that need scripts" };

  const adapt = (name: string, tool: Tool): Tool => ({
    ...tool,
    parameters: { ...tool.parameters, properties: withoutFilename((tool.parameters.properties ?? {}) as JsonObject) },
    policy: RUNS_CODE.test(name) ? "deny" : tool.readOnly ? "allow" : "ask",
    outward: !tool.readOnly,
    group,
    grant: `${options.name}/*`,
    // A blocked IP address fails before anyone is asked. A host name is checked later: a DNS query could carry data out.
    preview: async ({ url }) => void (url && (await checkUrl(url, await loadFilter(), false))),
    readsFiles: (args, scope) => ({ workspace: server.foldersOf(scope).workspace, paths: uploadsIn(args) }),
    async run(given, context) {
      const args = withoutFilename(given);
      let spool: Spool;
      try {
        if (args.url) args.url = await checkUrl(args.url, await loadFilter(), true);
        const folders = server.foldersOf(context);
        spool = new Spool(dirname(await configOnce(false)), folders);
        await context.useFiles(folders.workspace, { reads: uploadsIn(args), writes: [spool.kept] });
        // A shared browser is never stopped for being idle, so its folder must stay.
        if (options.scope !== "shared") sweepLater(spool.folder);
        if (Array.isArray(args.paths))
          args.paths = await Promise.all(args.paths.map((path) => spool.upload(String(path))));
      } catch (error) {
        return { outcome: "failed", text: explain(error) };
      }
      const result = withFilterNote(await tool.run(args, context));
      const unsaved = (error: unknown): string => `${result.text}\n[A file could not be saved. ${explain(error)}]`;
      return { ...result, text: await spool.collect(result.text).catch(unsaved) };
    },
  });

  const driver = { maxClients: MAX_BROWSERS, reserveMs: RESERVE_MS, endpoint, tools, adapt };
  const server = host.servers.launch(options.name, options.scope, driver);
  const scratch = join(server.foldersOf().workspace, `check-${randomId()}`);
  return {
    name: options.name,
    async tools(scope) {
      const kit = await server.tools(scope);
      // The browser is on by default, so its absence is for `doctor` to report, and not for every prompt.
      return hasCode(server.error, NO_BROWSER) ? { tools: [] } : kit;
    },
    async check() {
      const listed = await server.check();
      // The browser is on by default, and the agent works without one.
      if (hasCode(server.error, NO_BROWSER)) return [{ ...listed, status: "warning" }];
      return [listed, ...(await checkStart(host, server, scratch))];
    },
    async stop() {
      await server.stop();
      const removals = [...configs.values()].map(async (file) => removeFiles(dirname(await file)));
      await Promise.allSettled([...removals, removeFiles(scratch)]);
      // Closing a proxy that never listened is an error.
      await filtering?.then((made) => made.close()).catch(() => {});
    },
  };
}

const uploadsIn = ({ paths }: JsonObject): string[] => (Array.isArray(paths) ? paths.map(String) : []);

export default definePlugin(
  {
    schema: z.object({
      allowHosts,
      executablePath: text
        .optional()
        .describe("For `browser`: the Chromium or Chrome program. `BROWSER_PATH` wins over it."),
    }),
    variables: { BROWSER_PATH: "The Chromium or Chrome program. By default it is found on `PATH`." },
    read(entry, { variables, deployment: { folder = process.cwd() } }): Options {
      const program = variables("BROWSER_PATH").BROWSER_PATH ?? entry?.executablePath;
      return {
        scope: "thread",
        ...(entry as ServerEntry),
        allowHosts: entry?.allowHosts?.map(asHost) ?? [],
        executablePath: program && /^[.~]/.test(program) ? resolvePath(folder, program) : program,
      };
    },
  },
  browser,
);
