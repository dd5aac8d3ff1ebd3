// Reads and changes the XML trees of an office file.
import { DomUtils, parseDocument } from "htmlparser2";

export type Element = ReturnType<typeof DomUtils.findAll>[number];
export type Parent = Element | ReturnType<typeof parseDocument>;

const XML = { xmlMode: true };

/** A name without its namespace prefix, which differs between the programs that write these files. */
export const local = (name: string): string => name.slice(name.indexOf(":") + 1);

export const attribute = (element: Element | undefined, name: string): string | undefined =>
  Object.entries(element?.attribs ?? {}).findLast(([key]) => local(key) === name)?.[1];

export const descendants = (parent: Parent | undefined, ...names: string[]): Element[] =>
  DomUtils.findAll((element) => names.includes(local(element.name)), parent?.children ?? []);

export const children = (parent: Parent | undefined): Element[] => parent?.children.filter(DomUtils.isTag) ?? [];

export const child = (parent: Parent | undefined, name: string): Element | undefined =>
  children(parent).find((element) => local(element.name) === name);

export const parentOf = ({ parent }: Element): Element | undefined =>
  parent && DomUtils.isTag(parent) ? parent : undefined;

export function isInside(element: Element, ...names: string[]): boolean {
  const parent = parentOf(element);
  return parent !== undefined && (names.includes(local(parent.name)) || isInside(parent, ...names));
}

export const parseXml = (xml: string): Parent => parseDocument(xml, XML);
export const toXml = (tree: Parent): string => DomUtils.getOuterHTML(tree, XML);

export const escaped = (text: string): string => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

export function prepend(parent: Element, xml: string): void {
  for (const node of [...parseXml(xml).children].reverse()) DomUtils.prependChild(parent, node);
}

export function append(parent: Element, xml: string): void {
  for (const node of [...parseXml(xml).children]) DomUtils.appendChild(parent, node);
}

/** Replaces an element with `xml` or, without `xml`, with its own children. */
export function replace(element: Element, xml?: string): void {
  for (const node of [...(xml === undefined ? element : parseXml(xml)).children]) DomUtils.prepend(element, node);
  DomUtils.removeElement(element);
}
