// The search services: which one the variables choose, and how each is asked.
import { z } from "zod";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import { networkRemedy } from "../../lib/network.ts";
import { urlFault } from "../../lib/report.ts";
import { clip, oneLine, parseJson } from "../../lib/text.ts";
import { withTimeout } from "../../lib/time.ts";
import type { OptionsContext } from "../../port/index.ts";

export type Service = { name: "SearXNG"; url: string; key?: undefined } | { name: "Tavily"; url: string; key: string };

export const RESULTS = 8;
const ANSWER_MS = 30 * SECOND;

const text = z.string().catch("");
const replySchema = z.object({
  results: z.array(z.object({ url: text, title: text, content: text, publishedDate: text })),
  /** SearXNG answers 200 even if all of its engines failed. Each is `[name, reason]`. */
  unresponsive_engines: z.array(z.array(text)).catch([]),
});
export type Reply = z.output<typeof replySchema>;

const errorSchema = z.union([
  z.object({ error: z.string() }).transform(({ error }) => error),
  z.object({ detail: z.object({ error: z.string() }) }).transform(({ detail }) => detail.error),
]);

const TAVILY_LIMIT = "The account has used up its credits. Raise its limit at Tavily.";
const REMEDIES: Record<Service["name"], Record<number, string>> = {
  SearXNG: {
    403: "Add json to search.formats in its settings.yml.",
    429: "Switch its limiter off, or add the bot's address to pass_ip in its limiter.toml.",
  },
  Tavily: { 401: "Check TAVILY_API_KEY.", 429: "Search again in a minute.", 432: TAVILY_LIMIT, 433: TAVILY_LIMIT },
};

/** Settings for the library, which reads no environment variables. */
export const serviceKeys = z.object({
  searxngUrl: z.string().optional().describe("For `web`: the SearXNG to search with. `SEARXNG_URL` wins over it."),
  tavilyApiKey: z.string().optional().describe("For `web`: Tavily's key. `TAVILY_API_KEY` wins over it."),
});

/** SearXNG comes first, since it is the team's own. */
export function readService(
  entry: z.output<typeof serviceKeys> | undefined,
  { variables, report }: OptionsContext,
): Service | undefined {
  const written: Record<string, string | undefined> = {
    SEARXNG_URL: entry?.searxngUrl,
    TAVILY_API_KEY: entry?.tavilyApiKey,
  };
  const variable = (name: string): string | undefined => variables(name)[name] ?? written[name];
  function address(name: string): string | undefined {
    const value = variable(name);
    const [what, remedy] = (value && urlFault(value)) || [];
    if (what && remedy) report([], `cannot search the web, since ${name} ${what}`, remedy);
    return value;
  }
  const [searxng, tavily, key] = [address("SEARXNG_URL"), address("TAVILY_API_URL"), variable("TAVILY_API_KEY")];
  if (key && /[^!-~]/.test(key))
    report([], "cannot search the web, since TAVILY_API_KEY holds a stray character", "Paste the key alone.");
  if (searxng) return { name: "SearXNG", url: searxng };
  return key ? { name: "Tavily", url: tavily ?? "https://api.tavily.com", key } : undefined;
}

function requestFor(service: Service, query: string): [URL, RequestInit] {
  const url = new URL(service.url);
  url.pathname = url.pathname.replace(/(\/search)?\/*$/, "/search");
  if (service.name === "Tavily") {
    const headers = { authorization: `Bearer ${service.key}`, "content-type": "application/json" };
    return [url, { method: "POST", headers, body: JSON.stringify({ query, max_results: RESULTS }) }];
  }
  // To SearXNG, a word that starts with ! chooses an engine, or redirects to another site.
  url.searchParams.set("q", query.replace(/(?<!\S)!+/g, ""));
  url.searchParams.set("format", "json");
  return [url, {}];
}

export async function askService(service: Service, query: string, stop?: AbortSignal): Promise<Reply> {
  const { name } = service;
  const checkAddress = name === "SearXNG" ? "Check SEARXNG_URL." : "Try again later.";
  const [url, request] = requestFor(service, query);
  const signal = withTimeout(ANSWER_MS, stop);
  let response: Response;
  let body: unknown;
  try {
    response = await fetch(url, { ...request, signal, redirect: "manual" });
    body = parseJson(await response.text());
  } catch (error) {
    stop?.throwIfAborted();
    const cause = Object(error).cause ?? error;
    const remedy = networkRemedy(String(cause.code)) ?? checkAddress;
    throw new ThreadlingError("unreachable", `${name} did not answer: ${explain(cause)}.`, remedy);
  }
  const reply = replySchema.safeParse(body).data;
  if (response.ok && reply) return reply;
  const why = errorSchema.safeParse(body).data ?? (response.ok ? "it is no list of results" : response.statusText);
  const message = `${name} answered ${response.status}: ${clip(oneLine(why), 200).replace(/\.$/, "")}.`;
  throw new ThreadlingError("search-failed", message, REMEDIES[name][response.status] ?? checkAddress);
}
