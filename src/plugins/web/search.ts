// `web__search`, and its check for `doctor`.

import { z } from "zod";
import { requiredText } from "../../lib/arguments.ts";
import { type Check, faultFrom, ok } from "../../lib/check.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { asData, clip, oneLine } from "../../lib/text.ts";
import { type Tool, tool } from "../../port/index.ts";
import { normaliseUrl } from "./given.ts";
import { askService, RESULTS, type Service } from "./services.ts";
import { TITLES } from "./title-phrases.ts";

const CHARS = { query: 400, title: 150, snippet: 400 };

/** One line of JSON for each result, so that no page's text can pass for another result. */
async function search(service: Service, query: string, signal?: AbortSignal): Promise<string> {
  const { results, unresponsive_engines: failed } = await askService(service, query, signal);
  const lines = results.flatMap(({ url, title, content, publishedDate }) => {
    const link = normaliseUrl(url);
    const [date, snippet] = [publishedDate.slice(0, 10), clip(oneLine(content), CHARS.snippet)];
    return link ? asData({ title: clip(oneLine(title), CHARS.title), link, date: date || undefined, snippet }) : [];
  });
  if (lines.length) return lines.slice(0, RESULTS).join("\n");
  if (!failed.length) return "Nothing was found on the web. Try fewer or other words.";
  const engines = clip(failed.map((engine) => engine.join(": ")).join(", "), CHARS.snippet);
  const message = `${service.name} found nothing, and these engines failed: ${engines}.`;
  throw new ThreadlingError("search-failed", message, "Search again later, or with other words.");
}

export const searchTool = (service: Service): Tool =>
  tool({
    name: "search",
    title: TITLES.search(),
    mainArgument: "query",
    description: "Search the web (internet) to look up news, facts or sites online. Gives titles, links and snippets.",
    parameters: z.object({ query: requiredText(CHARS.query) }),
    readOnly: true,
    outward: true,
    run: ({ query }, { signal }) => search(service, query, signal),
  });

/** Only a real search shows that the key, the format and the engines work. */
export const checkSearch = (server: string, service: Service): Promise<Check> =>
  search(service, "weather").then(
    () => ok(`Tool server ${server}`, `searches through ${service.name} at ${new URL(service.url).host}`),
    (error: unknown) => faultFrom(`Tool server ${server}`, error),
  );
