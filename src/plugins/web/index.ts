// `web__fetch`: a page, PDF or document as text, with no browser.
import { isIP } from "node:net";
import type { Tool } from "../../agent/tool.ts";
import type { Fence, Resolve } from "../../lib/addresses.ts";
import type { ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import { nameOf, prefixOf } from "../../mcp/tools.ts";
import type { Plugin } from "../../port/plugin.ts";
import { addressOf, isGiven } from "./given.ts";

export type WebSettings = CommonSettings & { type: "web"; allowHosts: string[] };

const PARAMETERS = { type: "object", properties: { url: { type: "string" } }, required: ["url"] };

function urlIn(text: unknown): URL {
  const address = addressOf(text);
  if (!address) throw new Error("That is not an address that can be fetched. Give an http or https URL.");
  return new URL(address);
}

export function web(settings: WebSettings, options: Pick<ServerOptions, "names"> & { resolve?: Resolve }): Plugin {
  const name = nameOf(prefixOf(settings.name, options.names), "fetch");
  const fence: Fence = { owner: "the web server", allowHosts: settings.allowHosts, resolve: options.resolve };
  const tool: Tool = {
    id: `${settings.name}/fetch`,
    name,
    description: "Read a web page, PDF or document as text with links. Copy the URL exactly from a message or page.",
    parameters: PARAMETERS,
    readOnly: true,
    outward: true,
    policy: "ask",
    policyFor: async ({ url }, conversation) => ((await isGiven(url, name, conversation)) ? "allow" : "ask"),
    // Nobody is asked about an address that is sure to be blocked. A name waits: its look-up could carry data out.
    async preview(args) {
      const url = urlIn(args.url);
      if (isIP(url.hostname.replace(/^\[|\]$/g, "")))
        await (await import("../../lib/addresses.ts")).routeOf(fence, url);
      return undefined;
    },
    async run(args, { signal }) {
      const { fetchText } = await import("./fetch.ts");
      // The line break keeps a page from ending like an excerpt, and so from naming another kept text as its rest.
      return { outcome: "ok", text: `${await fetchText(urlIn(args.url), fence, signal)}\n` };
    },
  };
  const isOffered = settings.allowedTools?.includes("fetch") ?? true;
  return { name: `server:${settings.name}`, tools: isOffered ? [tool] : [] };
}
