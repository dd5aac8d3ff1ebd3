// The two tools, and how their results show a passage.

import { z } from "zod";
import { LIMITS } from "../../lib/limits.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { type Host, type Indexed, type Tool, tool, toolResult } from "../../port/index.ts";
import type { Found } from "./search.ts";
import { type Source, sourcesAt } from "./settings.ts";
import { passageId, passageIds, type Store, type StoredPassage } from "./store.ts";
import { TITLES } from "./title-phrases.ts";

/** How many passages `read` returns before and after the requested one. */
const [BEFORE, AFTER] = [2, 7];
/** Without this instruction, a small model searches again. */
const FOUND = "Answer from these passages, and give the link of each that you use.";
const NOTHING = "Nothing was found. Try other words, or say that the documents do not answer this.";

type Search = (question: string, sources: Source[], signal: AbortSignal) => Promise<Found>;

/** Brackets are escaped too, since they would end a Markdown link. */
function linkOf({ url }: Source, path: string): string | undefined {
  const escaped = path.toWellFormed().split("/").map(encodeURIComponent).join("/");
  return url && `${url}${/[/=#]$/.test(url) ? "" : "/"}${escaped.replaceAll("(", "%28").replaceAll(")", "%29")}`;
}

function titleOf(source: Source, path: string, where: string): string {
  const link = linkOf(source, path);
  const name = clip(oneLine(`${source.name}/${path}`), 300);
  return `Document: ${name}${where && ` > ${where}`}${link ? `\nLink: ${link}` : ""}`;
}

function showHits({ passages, notes }: Found, sources: Source[]): object {
  const parts = notes.length ? [clip(`[${notes.join(" ")}]`, 1000)] : [];
  let isPrivate = false;
  for (const { key, value } of passages) {
    const source = sources.find(({ id }) => id === value.source);
    if (!source) continue;
    const text = [value.header, value.text].filter(Boolean).join("\n");
    const part = `${titleOf(source, value.path, value.where)}\nId: ${key}\n${text}`;
    if ([...parts, part, FOUND].join("\n\n").length > LIMITS.knowledgeChars) continue;
    parts.push(part);
    isPrivate ||= source.private === true;
  }
  return toolResult({ text: [...parts, passages.length ? FOUND : NOTHING].join("\n\n"), private: isPrivate });
}

async function readAround(store: Store, id: string, sources: Source[]): Promise<object> {
  const [, document = "", digits = ""] = /([\da-f]{12})-(\d{1,7})/.exec(id) ?? [];
  const [n, from] = [Number(digits), Math.max(0, Number(digits) - BEFORE)];
  const all = await store.passages.get(passageIds(document, from, n + AFTER + 2));
  const wanted = all.find(({ key }) => key === passageId(document, n))?.value;
  // A source that is limited to other channels gets the same error as an unknown id.
  const source = sources.find(({ id }) => id === wanted?.source);
  if (!wanted || !source) throw new Error("No passage has that id. Its document may have changed, so search again.");

  const shown = all.slice(0, n - from + AFTER + 1);
  const textOf = ({ value: { where, header, text } }: Indexed<StoredPassage>, at: number): string =>
    [where && where !== shown[at - 1]?.value.where && `[${where}]`, !at && header, text].filter(Boolean).join("\n");
  const parts = [
    titleOf(source, wanted.path, ""),
    from > 0 && `[Earlier text: read the id ${passageId(document, Math.max(0, from - 1 - AFTER))}.]`,
    ...shown.map(textOf),
    all.length > shown.length && `[It goes on: read the id ${all.at(-1)?.key}.]`,
  ];
  return toolResult({ text: parts.filter(Boolean).join("\n\n"), private: source.private });
}

/** Named as a server's tools are, so that the rule `knowledge/*` covers both. */
const named = (one: Tool): Tool => ({ ...one, id: `knowledge/${one.name}`, name: `knowledge__${one.name}` });

export const knowledgeTools = (host: Host<Source[]>, store: Store, search: Search): Tool[] =>
  [
    tool({
      name: "search",
      title: TITLES.search(),
      mainArgument: "query",
      description:
        "Search the team's documents, such as its handbook, policies and guides, for the answer to a question.",
      parameters: z.object({ query: z.string().trim().min(1).describe("The question, in plain words") }),
      readOnly: true,
      alwaysInView: true,
      async run({ query }, { place, signal }) {
        const sources = sourcesAt(host.options, place);
        return showHits(await search(query, sources, signal), sources);
      },
    }),
    tool({
      name: "read",
      title: TITLES.read(),
      description: "Read more of a document, around a passage that knowledge__search gave.",
      parameters: z.object({ id: z.string().describe("The passage's id") }),
      readOnly: true,
      run: ({ id }, { place }) => readAround(store, id, sourcesAt(host.options, place)),
    }),
  ].map(named);
