import { head } from "../../lib/text.ts";

const FENCE = /^([ \t]{0,12})(`{3,40}|~{3,40})([^`]*)$/;
/** Room for a fence that closes a part, and for the one that opens the next. */
const FENCE_ROOM = 140;

/** The line under a table's header, in Markdown or as plain columns. */
const isRule = (line: string): boolean => /^[ |:-]+$/.test(line) && line.includes("-") && /\||- {2}-/.test(line);

interface Fence {
  opening: string;
  closing: string;
}

/** The code block that is open after this line. */
function fenceAfter(line: string, open: Fence | undefined): Fence | undefined {
  const found = FENCE.exec(line);
  if (!found) return open;
  const [, indent = "", marks = "", info = ""] = found;
  if (!open) return { opening: indent + marks + (/^[\w+#-]{1,20}\b/.exec(info.trim()) ?? ""), closing: indent + marks };
  return marks.startsWith(open.closing.trim()) && !info.trim() ? undefined : open;
}

/** A line in pieces of at most `length`, cut after a space where there is one, and never inside a character. */
function piecesOf(line: string, length: number): string[] {
  if (line.length <= length) return [line];
  const pieces: string[] = [];
  let at = 0;
  while (line.length - at > length) {
    const window = head(line.slice(at), length);
    const space = window.lastIndexOf(" ");
    const piece = space > length / 2 ? window.slice(0, space + 1) : window;
    at += piece.length;
    pieces.push(piece);
  }
  pieces.push(line.slice(at));
  return pieces;
}

/**
 * Markdown in parts of at most `limit` (300 or more) characters, cut between paragraphs where that leaves a part
 * fairly full. A code block that spans parts is closed and opened again, as is one that the text leaves open.
 * A table that spans parts has its header in each.
 */
export function split(markdown: string, limit: number): string[] {
  const whole = markdown.length <= limit ? closeFences(markdown) : markdown;
  const parts = whole.length <= limit ? [whole] : partsOf(markdown, limit);
  return parts.map((text) => text.replace(/^\n+/, "").trimEnd()).filter(Boolean);
}

function partsOf(markdown: string, limit: number): string[] {
  const parts: string[] = [];
  let part = "";
  let fence: Fence | undefined;
  /** Where in `part` the last paragraph outside code begins. */
  let paragraph = 0;

  /** The first two lines of the table that is open. */
  let header = "";
  let previous = "";

  function cut(atParagraph: boolean, room = 0): void {
    if (atParagraph) parts.push(part.slice(0, paragraph));
    else parts.push(fence ? part + fence.closing : part);
    part = atParagraph ? part.slice(paragraph) : fence ? `${fence.opening}\n` : "";
    if (!atParagraph && part.length + header.length <= room) part += header;
    paragraph = 0;
  }

  for (const whole of markdown.split(/\r?\n/)) {
    let continued = false;
    const isFence = FENCE.test(whole);
    if (isFence || !whole.trim()) header = "";
    for (const line of piecesOf(whole, limit - FENCE_ROOM)) {
      const next = fenceAfter(line, fence);
      const room = limit - line.length - (next ? next.closing.length + 1 : 0);
      if (!continued && part.length > room && paragraph > limit / 2) cut(true);
      if (continued || part.length > room) cut(false, continued ? 0 : room);
      part += `${line}\n`;
      fence = next;
      continued = true;
      if (!fence && !line.trim()) paragraph = part.length;
    }
    const opensTable = !header && previous.length + whole.length < limit / 2 && isRule(whole);
    // In a code block with a language, such a line is part of the code.
    if (opensTable && previous.trim() && !/\w/.test(fence?.opening ?? "")) header = `${previous}\n${whole}\n`;
    previous = isFence ? "" : whole;
  }
  cut(false);
  return parts;
}

export function* outsideFences(markdown: string): Generator<string> {
  let fence: Fence | undefined;
  for (const line of markdown.split(/\r?\n/)) {
    fence = fenceAfter(line, fence);
    if (!fence) yield line;
  }
}

/** Ends a code block that the text leaves open, so that it cannot swallow what follows. */
export function closeFences(markdown: string): string {
  const open = markdown.split(/\r?\n/).reduce<Fence | undefined>((fence, line) => fenceAfter(line, fence), undefined);
  return open ? `${markdown}\n${open.closing}` : markdown;
}
