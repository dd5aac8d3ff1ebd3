// Finds a page's own content, and the menus and banners around and inside it.

import { type AnyNode, type Element, isTag, isText, type ParentNode } from "domhandler";
import { DomUtils, parseDocument } from "htmlparser2";
import { oneLine } from "../text.ts";

/** An element with this attribute switches sides: it is content inside boilerplate, or boilerplate inside content. */
export const BOUNDARY = "data-content-boundary";

/** Amounts of text, in characters. `prose` is the text in long paragraphs. Only `linked` counts the text of links. */
type Weight = { plain: number; linked: number; prose: number };

const CONTAINER = /^(html|body|main|article|section|div|form|center|nav|aside|header|footer|dialog)$/;
const ROLES = /^(navigation|banner|contentinfo|search|complementary|dialog|menu|menubar)$/;
const NAMES =
  /(^|[\s_-])(nav|navbar|navbox|menu|sidebar|breadcrumbs?|cookies?|consent|newsletter|related|share|social|promo|advert|ads)($|[\s_-])|(^|\s|site-)(footer|masthead)($|\s)/i;
const PARAGRAPH_CHARS = 80;
const ARTICLE_CHARS = 400;
const MAX_DEPTH = 400;

const isMain = ({ name, attribs }: Element): boolean => name === "main" || attribs.role === "main";
const isBody = (element: Element): boolean => isMain(element) || element.name === "article";
const isInvisible = ({ name, attribs }: Element): boolean =>
  /^(script|style|template|svg|select|title|noscript)$/.test(name) ||
  attribs.hidden === "" ||
  /display: ?none/i.test(attribs.style ?? "");

function looksLikeBoilerplate({ name, attribs }: Element, inBody: boolean): boolean {
  if (!CONTAINER.test(name) && !/^[uo]l$/.test(name)) return false;
  if (name === "nav" || name === "dialog" || ROLES.test(attribs.role ?? "")) return true;
  // Inside an article, these elements hold the article's own heading, notes and boxes.
  if (!inBody && /^(header|footer|aside)$/.test(name)) return true;
  // A section's id is made from its heading, which may be "Cookies".
  const isSection = name === "section" || /\bsection\b/.test(attribs.class ?? "");
  return NAMES.test(`${attribs.class ?? ""} ${inBody || isSection ? "" : (attribs.id ?? "")}`);
}

function weigh(top: ParentNode, without: ReadonlySet<AnyNode>): (node: AnyNode) => Weight {
  const weights = new Map<AnyNode, Weight>();
  function visit(node: ParentNode, inLink: boolean, depth: number): Weight {
    const weight = { plain: 0, linked: 0, prose: 0 };
    let own = 0;
    for (const child of node.children) {
      if (isText(child)) own += oneLine(child.data).length;
      if (!isTag(child) || isInvisible(child) || without.has(child) || depth > MAX_DEPTH) continue;
      const inner = visit(child, inLink || (child.name === "a" && "href" in child.attribs), depth + 1);
      for (const key of ["plain", "linked", "prose"] as const) weight[key] += inner[key];
    }
    weight[inLink ? "linked" : "plain"] += own;
    if (!inLink && own >= PARAGRAPH_CHARS) weight.prose += own;
    weights.set(node, weight);
    return weight;
  }
  visit(top, false, 0);
  return (node) => weights.get(node) ?? { plain: 0, linked: 0, prose: 0 };
}

const has = (element: ParentNode, test: (inner: Element) => boolean): boolean =>
  DomUtils.findAll(test, element.children).length > 0;

/** Finds menus, banners and the like. An element that holds most of the page's text, or its main part, never counts. */
function boilerplateIn(page: ParentNode): Set<Element> {
  const weightOf = weigh(page, new Set());
  const found = new Set<Element>();
  function visit(node: ParentNode, inBody: boolean, depth: number): void {
    for (const child of depth > MAX_DEPTH ? [] : node.children.filter(isTag)) {
      const { plain, linked, prose } = weightOf(child);
      const isMinor = plain <= weightOf(page).plain / 2 || (!prose && linked > plain);
      const isHeaded = (): boolean => linked < plain && has(child, ({ name }) => name === "h1");
      if (looksLikeBoilerplate(child, inBody) && isMinor && !isMain(child) && !has(child, isMain) && !isHeaded())
        found.add(child);
      else visit(child, inBody || isBody(child), depth + 1);
    }
  }
  visit(page, false, 0);
  return found;
}

/** The innermost element with nearly all the text. It leaves out no heading, table, code or further post. */
function narrow(node: ParentNode, weightOf: (node: AnyNode) => Weight, least: number): ParentNode {
  const children = node.children.filter(isTag).filter((child) => weightOf(child).plain);
  const inner = children.find((child) => weightOf(child).plain >= least && CONTAINER.test(child.name));
  if (!inner || (isTag(node) && node.name === "article")) return node;
  const isContent = ({ name }: Element): boolean => /^(h1|table|pre)$/.test(name);
  const matters = (other: Element): boolean =>
    isContent(other) ||
    has(other, isContent) ||
    weightOf(other).prose > ARTICLE_CHARS ||
    (other.name === inner.name && other.attribs.class?.split(" ")[0] === inner.attribs.class?.split(" ")[0]);
  return children.some((other) => other !== inner && matters(other)) ? node : narrow(inner, weightOf, least);
}

/**
 * Returns the HTML with `BOUNDARY` attributes. With `startsInside`, everything but the marked elements is content. The
 * boilerplate may be left unread only if `isArticle`: on a list of links, it cannot be told from the content.
 */
export function markContent(html: string): { html: string; startsInside: boolean; isArticle: boolean } {
  const page = parseDocument(html, { withStartIndices: true });
  const boilerplate = boilerplateIn(page);
  const weightOf = weigh(page, boilerplate);
  const isMost = (element: Element): boolean => weightOf(element).plain * 2 >= weightOf(page).plain;
  const mains = DomUtils.findAll(isMain, page.children).filter((main) => weightOf(main).plain + weightOf(main).linked);
  const [main] = mains;
  const outer = main && mains.length === 1 ? main : page;
  const core = narrow(outer, weightOf, weightOf(outer).plain * 0.85);
  const { plain, linked, prose } = weightOf(core);
  const isArticle = prose >= ARTICLE_CHARS && prose > plain / 3 && linked < plain && (!main || isMost(main));
  // In `main`, a list of links after an introduction is content too.
  const isList = outer === main && weightOf(outer).linked > weightOf(outer).plain && !(isTag(core) && isBody(core));
  const content = isArticle && !isList ? core : outer;

  const inside = DomUtils.findAll((element) => boilerplate.has(element), content.children);
  let [marked, at] = ["", 0];
  for (const { name, startIndex } of isTag(content) ? [content, ...inside] : inside) {
    const end = (startIndex ?? 0) + name.length + 1;
    marked += `${html.slice(at, end)} ${BOUNDARY} `;
    at = end;
  }
  return { html: marked + html.slice(at), startsInside: !isTag(content), isArticle };
}
