import { createRequire } from "node:module";
import type { default as Parser, Token } from "markdown-it";

const MAX_NESTING = 32;
/** The parser fills up a table's short rows. Past this many cells, the rest of the rows are ordinary text. */
const FILLED_CELLS = 2000;

let parser: InstanceType<typeof Parser> | undefined;

/** Loaded on first use, since most answers need no parser. */
function load(): InstanceType<typeof Parser> {
  const MarkdownIt: typeof Parser = createRequire(import.meta.url)("markdown-it");
  // Entities and link definitions stay as written, as does a link to anything but a web or mail address.
  const loaded = new MarkdownIt({ maxNesting: MAX_NESTING }).disable(["entity", "reference"]);
  loaded.validateLink = (url) => /^(https?:\/\/|mailto:)[^\s<>|]+$/i.test(url) && URL.canParse(url);
  loaded.normalizeLink = loaded.normalizeLinkText = (url) => url;
  loaded.linkify.set({ fuzzyLink: false });
  return loaded;
}

/** Markdown's tokens, with bare addresses as links. Undefined where it nests so deep that text would be dropped. */
export function parseBlocks(markdown: string): Token[] | undefined {
  parser ??= load();
  const tokens = parser.set({ linkify: true }).parse(markdown, { tableCellBudget: FILLED_CELLS });
  return tokens.some(({ level }) => level >= MAX_NESTING - 1) ? undefined : tokens;
}

/** The tokens of one line. Bare addresses stay text. */
export function parseInline(markdown: string): Token[] {
  parser ??= load();
  return parser.set({ linkify: false }).parseInline(markdown, {})[0]?.children ?? [];
}

/** The ids among `ids` whose `<@ID>` tag appears outside code. */
export function taggedIn(markdown: string, ids: string[] = []): string[] {
  if (!ids.length) return [];
  const spans = (parseBlocks(markdown) ?? []).flatMap((token) => token.children ?? []);
  return [...new Set(ids)].filter((id) =>
    spans.some(({ type, content }) => type === "text" && content.includes(`<@${id}>`)),
  );
}

/** Where a link or a picture leads. */
export const addressOf = (token: Token): string => String(token.attrGet("href") ?? token.attrGet("src") ?? "");
