import { closingText, type Entry, type Picture } from "../../agent/history.ts";
import { blobIds, readText } from "../../store/blobs.ts";
import { unreadInputs } from "../../store/inbox.ts";
import { historyRows } from "../../store/pages.ts";
import { type Db, parse } from "../../store/schema.ts";
import { subtaskIds } from "../../store/subtasks.ts";
import { csv, type Format, jsonLines, plain } from "./output.ts";

interface Line {
  time?: string;
  kind: string;
  /** Who spoke, or which call it is about. */
  about?: string;
  text: string;
}

export function transcript(db: Db, thread: string, format: Format): AsyncIterable<string> {
  const lines = linesIn(db, thread);
  if (format === "json") return jsonLines(lines);
  if (format === "table") return paragraphs(lines);
  return csv(["time", "kind", "about", "text"], lines, ({ time, kind, about, text }) => [time, kind, about, text]);
}

/** Text is indented, so that none can pass for a heading. */
async function* paragraphs(lines: AsyncIterable<Line>): AsyncGenerator<string> {
  for await (const { time, kind, about, text } of lines) {
    const heading = [time, kind, about].filter(Boolean).join("  ").replaceAll("\n", " ");
    yield plain(`${heading}\n${text && `    ${text.replace(/\r?\n/g, "\n    ")}\n`}\n`);
  }
}

/** The history, the messages that the model has yet to read, the whole of each excerpted text, and then each sub-task. */
async function* linesIn(db: Db, thread: string): AsyncGenerator<Line> {
  for await (const { at, data } of historyRows(db, thread)) {
    for (const line of linesOf(parse(data))) yield { time: new Date(at).toISOString(), ...line };
  }
  for (const input of await unreadInputs(db, thread)) {
    if (input.kind !== "message") continue;
    const { at, author, text } = input.message;
    yield { time: new Date(at).toISOString(), kind: input.request ? "request" : "context", about: named(author), text };
  }
  // Skips pictures and files, whose ids start with `picture-` and `file-`.
  for (const id of (await blobIds(db, thread)).filter((one) => !one.includes("-"))) {
    yield { kind: "whole text", about: id, text: (await readText(db, thread, id))?.text ?? "" };
  }
  for (const subtask of await subtaskIds(db, thread)) {
    yield { kind: "sub-task", about: subtask, text: "" };
    yield* linesIn(db, subtask);
  }
}

const named = ({ id, name }: { id: string; name: string }): string => `${name} (${id})`;
const pictures = (images: Picture[] = []): Line[] =>
  images.map(({ type }) => ({ kind: "picture", about: type, text: "" }));

/** Picks each field by name, so that the model's reasoning is never printed. */
function linesOf(entry: Entry): Line[] {
  const { kind } = entry;
  switch (kind) {
    case "message":
      return [
        {
          kind: entry.delegated ? "delegated" : entry.request ? "request" : "context",
          about: named(entry.author),
          text: entry.text,
        },
        ...(entry.edited === undefined ? [] : [{ kind: "edited", about: named(entry.author), text: entry.edited }]),
        ...(entry.quotes ?? []).map(({ author, text }) => ({ kind: "quoted", about: author, text })),
        ...(entry.files ?? []).map(({ name, text }) => ({ kind: "file", about: name, text })),
        ...pictures(entry.images),
      ];
    case "reply":
      return [
        { kind, about: `${entry.usage.input + entry.usage.output} tokens`, text: entry.text },
        ...entry.calls.map(({ id, name, args }) => ({
          kind: "call",
          about: `${id} ${name}`,
          text: JSON.stringify(args),
        })),
      ];
    case "result":
      return [{ kind, about: `${entry.callId} ${entry.outcome}`, text: entry.text }, ...pictures(entry.images)];
    case "decision":
      return [
        { kind: entry.approved ? "approved" : "denied", about: `${entry.callId} by ${named(entry.by)}`, text: "" },
      ];
    case "started":
    case "unsent":
      return [{ kind, about: entry.callId, text: "" }];
    case "notice":
    case "warning":
    case "summary":
      return [{ kind, text: entry.text }];
    case "ended": {
      const text = closingText(entry);
      return text ? [{ kind, text }] : [];
    }
    case "inner":
      return [
        { kind: "call", about: `in ${entry.callId} ${entry.tool} ${entry.outcome}`, text: JSON.stringify(entry.args) },
      ];
    case "feedback":
      return [{ kind, about: named(entry.by), text: entry.removed ? `${entry.vote}, taken back` : entry.vote }];
    case "reset":
      return [{ kind, about: entry.by, text: "" }];
  }
}
