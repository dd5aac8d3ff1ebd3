// Tells the model why its script failed, and at which line.
import { MB, SECOND } from "../../../lib/limits.ts";
import { clip } from "../../../lib/text.ts";
import { SCRIPT } from "../limits.ts";
import { FILE } from "./source.ts";

export const TOO_SLOW = `The script was ended: it takes over ${SCRIPT.ms / SECOND} seconds.`;
const TOO_BIG = `The script was ended: it needs over ${SCRIPT.memoryBytes / MB} MB of memory.`;
const NOT_NODE = "This is not Node: a script has only the language, console, files and tools.";
const ABSENT =
  /\b(require|process|fetch|Buffer|setTimeout|XMLHttpRequest|URL|TextDecoder|atob|structuredClone)'? is not defined|load module/;

/** `error` is whatever the script threw, and `usedBytes` the memory that it had taken by then. */
export function describeFailure(error: unknown, code: string, usedBytes: number): string {
  const { name = "Error", message, stack = "" } = Object(error) as Partial<Error>;
  const number = new RegExp(`${FILE}:(\\d+)`).exec(String(stack))?.[1];
  const line = code.split("\n")[Number(number) - 1]?.trim();
  const place = line === undefined ? "the script's end" : `line ${number}: ${clip(line, 200)}`;
  const where = number ? `\nAt ${place}` : "";
  // Out of memory, QuickJS cannot allocate the error either, so the error is empty or comes from Node.
  const isFull = usedBytes > SCRIPT.memoryBytes * 0.8 && !number;
  if (isFull || message === "out of memory" || error === "") return TOO_BIG + where;
  const text = message === undefined ? `Thrown: ${JSON.stringify(error)}` : `${name}: ${message}`;
  const advice = ABSENT.test(text) || line?.startsWith("import ") ? `\n${NOT_NODE}` : "";
  return clip(text, 5000) + where + advice;
}
