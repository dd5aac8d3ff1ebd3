// The `web` server: a page, PDF or document as text, with no browser, and a search of the web.

import { isIP } from "node:net";
import { z } from "zod";
import type { HostFilter } from "../../lib/addresses.ts";
import { LIMITS } from "../../lib/limits.ts";
import { allowHosts, asHost } from "../../lib/schemas.ts";
import { secretsIn } from "../../lib/secrets.ts";
import { definePlugin, type Host, type Plugin, type ServerEntry, tool, toolResult } from "../../port/index.ts";
import { isGiven, normaliseUrl } from "./given.ts";
import { checkSearch, searchTool } from "./search.ts";
import { readService, type Service, serviceKeys } from "./services.ts";
import { TITLES } from "./title-phrases.ts";

type Options = ServerEntry & { allowHosts: string[]; search?: Service };

function parseUrl(text: string): URL {
  const address = normaliseUrl(text);
  if (!address) throw new Error("That is not an address that can be fetched. Give an http or https URL.");
  return new URL(address);
}

function web({ options }: Host<Options>): Plugin {
  const { name, search } = options;
  const hostFilter: HostFilter = { owner: "the web server", allowHosts: options.allowHosts };
  const fetch = tool({
    name: "fetch",
    title: TITLES.fetch(),
    mainArgument: "url",
    description:
      "Read a web page, site or online document as text. Copy its link (https://…) exactly from a message or page.",
    parameters: z.object({ url: z.string() }),
    readOnly: true,
    outward: true,
    policy: "ask",
    timeoutSeconds: LIMITS.queuedCallSeconds,
    policyFor: async ({ url }, conversation) =>
      (await isGiven(url, [`${name}/fetch`, `${name}/search`], conversation)) ? "allow" : "ask",
    // A blocked IP address fails before anyone is asked. A host name is checked later: a DNS query could carry data out.
    async preview(args) {
      const url = parseUrl(args.url);
      if (isIP(url.hostname.replace(/^\[|\]$/g, "")))
        await (await import("../../lib/addresses.ts")).routeOf(hostFilter, url);
      return undefined;
    },
    async run(args, context) {
      const { fetchText } = await import("./fetch.ts");
      return toolResult(await fetchText(parseUrl(args.url), hostFilter, context));
    },
  });
  if (!search) return { name, tools: [fetch] };
  return { name, tools: [fetch, searchTool(search)], check: async () => [await checkSearch(name, search)] };
}

export default definePlugin(
  {
    schema: serviceKeys.extend({ allowHosts }),
    variables: {
      SEARXNG_URL:
        "Your own SearXNG, which gives the model `web__search`. It wins over Tavily. Add `json` to its " +
        "`search.formats`, and leave its limiter off.",
      TAVILY_API_KEY: "Tavily's key, which gives the model `web__search`.",
      TAVILY_API_URL: "A gateway in place of `https://api.tavily.com`.",
    },
    read: (entry, context): Options => ({
      ...(entry as ServerEntry),
      allowHosts: entry?.allowHosts?.map(asHost) ?? [],
      search: readService(entry, context),
    }),
    secrets: ({ search }) => (search ? [search.key ?? [], secretsIn("url", search.url)].flat() : []),
  },
  web,
);
