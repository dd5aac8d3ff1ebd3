import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { JsonObject } from "../../agent/model.ts";
import type { Scope } from "../../agent/scope.ts";
import type { Tool, ToolContext, ToolResult } from "../../agent/tool.ts";
import { type Check, fault, ok } from "../../lib/check.ts";
import { explain, hasCode } from "../../lib/errors.ts";
import { removeFiles } from "../../lib/files.ts";
import { randomId } from "../../lib/ids.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { type Driver, Server, type ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import { toolkitOf } from "../../mcp/tools.ts";
import type { Plugin } from "../../port/plugin.ts";
import { endpointFor, findBrowser, NO_BROWSER, savedCatalog, writeConfig } from "./launch.ts";
import type { Filter, Resolve } from "./proxy.ts";
import { Spool, sweeper } from "./spool.ts";

export type BrowserSettings = CommonSettings & { type: "browser"; allowHosts: string[]; executablePath?: string };

export interface BrowserOptions extends ServerOptions {
  /** Looks up the names that the browser visits. Default: the system's resolver. */
  resolve?: Resolve;
}

const MAX_BROWSERS = 8;
/** Without it, waiting tasks would evict each browser between two of its steps, and no task would finish. */
const RESERVE_MS = 20 * SECOND;
const LITERAL_HOST = /^([\d.]+|\[.*\]|localhost)$/;
const RUNS_CODE = /unsafe|run_code|evaluate/;

/** `filename` would let a tool that only looks overwrite files, and keeps what it sees from the model. */
const withoutFilename = ({ filename: _, ...rest }: JsonObject): JsonObject => rest;

/** The proxy would refuse too, but cannot say why over HTTPS; and it never sees `file:` or `view-source:`. */
async function checkUrl(given: unknown, filter: Filter, mayLookUp: boolean): Promise<string> {
  const text = String(given).trim();
  if (text === "about:blank") return text;
  const hasScheme = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(text);
  const spelled = hasScheme ? text : `${text.startsWith("localhost") ? "http" : "https"}://${text}`;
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
async function checkStart(server: Server, folder: string): Promise<Check[]> {
  const scope: Scope = {
    thread: folder,
    place: { platform: "terminal", channel: "doctor" },
    person: { id: "doctor", name: "doctor", standing: "member", groups: [] },
    workspace: folder,
    threadWorkspace: folder,
    unattended: false,
    tainted: false,
    steered: false,
  };
  const snapshot = (await toolkitOf(server, scope)).tools.find(({ id }) => id.endsWith("/browser_snapshot"));
  if (!snapshot) return [];
  const signal = AbortSignal.timeout(MINUTE);
  const context: ToolContext = {
    ...scope,
    signal,
    callId: "doctor",
    callTool: () => Promise.reject(),
    progress() {},
    elicit: async () => ({ action: "cancel" }),
  };
  const result = await snapshot.run({}, context);
  if (result.outcome === "ok") return [ok("Browser", "It starts.")];
  const remedy = "Check that Chromium or Chrome starts for this user, or name another with BROWSER_PATH.";
  return [fault("Browser", `It does not start: ${clip(oneLine(result.text), 300)}`, remedy)];
}

/** Playwright's MCP server: a headless browser with an empty profile, behind the filter. */
export function browser(settings: BrowserSettings, options: BrowserOptions): Plugin {
  let filtering: Promise<Filter> | undefined;
  const filter = (): Promise<Filter> => {
    filtering ??= import("./proxy.ts").then(({ Filter }) => new Filter(settings.allowHosts, options.resolve));
    return filtering;
  };
  // Reading the list has a file of its own, so that the proxy is not loaded until someone browses.
  const configs = new Map<boolean, Promise<string>>();
  const configure = async (listsOnly: boolean): Promise<string> =>
    writeConfig(await findBrowser(settings.executablePath), listsOnly ? undefined : await (await filter()).listen());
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
    return endpointFor(config, folder, output);
  };
  const catalog: Driver["catalog"] = () => findBrowser(settings.executablePath).then(savedCatalog);
  const sweepLater = sweeper();
  const group = { name: settings.name, summary: "a real browser, to click, type and see pages that need scripts" };

  const adapt = (name: string, tool: Tool): Tool => ({
    ...tool,
    parameters: { ...tool.parameters, properties: withoutFilename((tool.parameters.properties ?? {}) as JsonObject) },
    policy: RUNS_CODE.test(name) ? "deny" : tool.readOnly ? "allow" : "ask",
    outward: !tool.readOnly,
    group,
    grant: `${settings.name}/*`,
    // Nobody is asked about an address that is plainly blocked. A name waits, since looking it up carries data out.
    preview: async ({ url }) => void (url && (await checkUrl(url, await filter(), false))),
    async run(given, context) {
      const args = withoutFilename(given);
      let spool: Spool;
      try {
        if (args.url) args.url = await checkUrl(args.url, await filter(), true);
        spool = new Spool(dirname(await configOnce(false)), server.foldersOf(context));
        // A shared browser never ends.
        if (settings.scope !== "shared") sweepLater(spool.folder);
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

  const server = new Server(
    settings,
    { maxClients: MAX_BROWSERS, reserveMs: RESERVE_MS, endpoint, catalog, adapt },
    options,
  );
  const scratch = join(options.sharedWorkspace, `check-${randomId()}`);
  return {
    name: `server:${settings.name}`,
    tools: (scope) => toolkitOf(server, scope),
    async check() {
      const listed = await server.check();
      // The browser is on by default, and the agent works without one.
      if (hasCode(server.error, NO_BROWSER)) return [{ ...listed, status: "warning" }];
      return [listed, ...(await checkStart(server, scratch))];
    },
    async stop() {
      await server.stop();
      const removals = [...configs.values()].map(async (file) => removeFiles(dirname(await file)));
      await Promise.allSettled([...removals, removeFiles(scratch)]);
      // Closing one that never listened is an error.
      await filtering?.then((made) => made.close()).catch(() => {});
    },
  };
}
