// Turns the model's code, the body of a function, into the source text that QuickJS runs.
import type { QuickJSContext } from "quickjs-emscripten-core";

/** The script's name in stack traces. */
export const FILE = "script.js";
const MAX_CALLS_TRIED = 20;
/** The start of a statement such as `main()` or `(async () => {…})()`. */
const CALL = /(?<=^|[;}] ?)(?:\(async\b|(?!(?:if|for|while|switch|catch|function|async|await|return)\b)\w+\()/gm;

export const sourceOf = (vm: QuickJSContext, code: string): string => `(${asFunction(awaitingLastCall(vm, code))})()`;

/** On one line with the script's first, so that lines keep their numbers. */
const asFunction = (body: string): string => `async () => { ${body}\n}`;

/** Scripts often end in `main();`, and QuickJS does not report the error of a promise that nothing awaits. */
function awaitingLastCall(vm: QuickJSContext, code: string): string {
  const compiles = (body: string): boolean => !vm.evalCode(asFunction(body), FILE, { compileOnly: true }).error;
  const calls = [...code.matchAll(CALL)].slice(-MAX_CALLS_TRIED);
  // What comes before compiles only if the call is outside all functions, strings and comments.
  const at = calls.findLast(({ index }) => compiles(code.slice(0, index)))?.index;
  if (at === undefined) return code;
  const awaiting = `${code.slice(0, at)}await ${code.slice(at)}`;
  return compiles(awaiting) ? awaiting : code;
}
