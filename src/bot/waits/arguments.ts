// Shows a call's arguments as labelled values. A label is bold and starts its line. A string is always shown as code,
// so it cannot imitate a label, a link or a number.
import { isObject } from "../../agent/json.ts";
import type { JsonObject } from "../../agent/model.ts";
import { inPlainWords } from "../../agent/titles.ts";
import { isTeamTool, type Tool } from "../../agent/tool.ts";
import type { Language, Phrase } from "../../lib/language.ts";
import { clip, head, lengthOf } from "../../lib/text.ts";
import { CARD } from "./approval-phrases.ts";
import { argumentLabel } from "./argument-phrases.ts";
import { exactly, exactlyInline } from "./exact-text.ts";

const PLAIN_KEY = /^[A-Za-z][A-Za-z\d]*([_-][A-Za-z\d]+)*$/;
const KEY_CHARS = 60;
const MOST_DEPTH = 6;
/** An abridged card has room for this many arguments of a call, and for this much of each. */
const ABRIDGED = { arguments: 20, leastChars: 60, mostChars: 1000 };

interface Field {
  labels: string[];
  value: unknown;
  /** A label or a nested value is not shown whole. */
  cut?: boolean;
}

/**
 * Only a key that the tool's schema declares gets a plain label. Other keys are shown as code, so they cannot imitate a
 * declared key.
 */
function fieldsOfObject(
  object: JsonObject,
  schema: unknown,
  above: string[],
  labelOf: (key: string) => string,
): Field[][] {
  const declared: JsonObject = Object(Object(schema).properties);
  const plainKeys = Object.keys(declared).filter((key) => key.length <= KEY_CHARS && PLAIN_KEY.test(key));
  const labels = plainKeys.map(labelOf);
  const entries = Object.entries(object);
  const isDeclared = ([key]: [string, unknown]): boolean => Object.hasOwn(declared, key);
  return [...entries.filter(isDeclared), ...entries.filter((entry) => !isDeclared(entry))].map(([key, value]) => {
    const plain = labels[plainKeys.indexOf(key)];
    const isUnique = plain && labels.indexOf(plain) === labels.lastIndexOf(plain);
    const fields = fieldsOf(value, declared[key], [...above, isUnique ? plain : exactlyInline(clip(key, KEY_CHARS))]);
    return key.length > KEY_CHARS ? fields.map((field) => ({ ...field, cut: true })) : fields;
  });
}

function fieldsOf(value: unknown, schema: unknown, labels: string[]): Field[] {
  if (typeof value !== "object" || !value || !Object.keys(value).length) return [{ labels, value }];
  if (labels.length >= MOST_DEPTH) return [{ labels, value: JSON.stringify(value), cut: true }];
  if (isObject(value)) return fieldsOfObject(value, schema, labels, inPlainWords).flat();
  return (value as unknown[]).flatMap((item, n) => fieldsOf(item, Object(schema).items, [...labels, String(n + 1)]));
}

/** For a value that has nothing to show as code. */
function wordFor(value: unknown): Phrase {
  if (typeof value === "boolean") return CARD[`${value}`]();
  if (value === "") return CARD.emptyText();
  return Array.isArray(value) ? CARD.emptyList() : isObject(value) ? CARD.emptyObject() : CARD.null();
}

function lineOf({ labels, value }: Field, language: Language, chars = Number.POSITIVE_INFINITY): string {
  const label = `**${labels.join(" › ")}**:`;
  if (typeof value === "number") return `${label} ${value}`;
  if (typeof value !== "string" || !value) return `${label} _${language.say(wordFor(value))}_`;
  if (value.length <= chars) return label + exactly(value);
  // A mark such as ⟨U+200B⟩ is longer than the character that it replaces.
  let start = head(value, chars);
  while (exactly(start).length > 2 * chars) start = head(start, start.length / 2);
  return `${label}${exactly(start)}\n_${language.say(CARD.moreCharacters({ count: value.length - start.length }))}_`;
}

function argumentsOf(tool: Tool, args: JsonObject, language: Language): Field[][] {
  const labelOf = (key: string): string => language.say((!isTeamTool(tool) && argumentLabel(key)) || inPlainWords(key));
  return fieldsOfObject(args, tool.parameters, [], labelOf);
}

/** Undefined if the arguments do not fit in `chars`. */
export function showWhole(tool: Tool, args: JsonObject, chars: number, language: Language): string | undefined {
  if (JSON.stringify(args).length > chars) return undefined;
  const fields = argumentsOf(tool, args, language).flat();
  const text = fields.map((field) => lineOf(field, language)).join("\n");
  return text.length <= chars && !fields.some(({ cut }) => cut) ? text : undefined;
}

/** Each argument has its own share of `chars`, so that a long one cannot push another off the card. */
export function showAbridged(tool: Tool, args: JsonObject, chars: number, language: Language): string {
  const all = argumentsOf(tool, args, language);
  const shown = all.slice(0, ABRIDGED.arguments);
  const share = Math.floor(Math.min(ABRIDGED.mostChars, Math.max(ABRIDGED.leastChars, chars / shown.length)));
  const more = (count: number): string[] => (count ? [`_${language.say(CARD.moreValues({ count }))}_`] : []);
  const parts = shown.flatMap((fields) => {
    const each = Math.max(ABRIDGED.leastChars, Math.floor(share / fields.length));
    const lines: string[] = [];
    for (const field of fields) {
      if (lengthOf(lines) >= share) break;
      lines.push(lineOf(field, language, each));
    }
    return [...lines, ...more(fields.length - lines.length)];
  });
  return [...parts, ...more(all.slice(shown.length).flat().length)].join("\n");
}
