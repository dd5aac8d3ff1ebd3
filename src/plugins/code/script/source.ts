// Turns the model's code, the body of a function, into the source text that QuickJS runs.
import { type Function as FunctionNode, type Node, parse, type Token } from "acorn";
import { fullAncestor } from "acorn-walk";

/** The script's name in stack traces. */
export const FILE = "script.js";
/** The global function of rejections.ts that is given each promise. */
export const TRACK = "__track";

type Edit = { at: number; remove?: number; insert: string };

/** On one line with the script's first, so that lines keep their numbers. */
export const sourceOf = (code: string): string => withTracking(`(async () => { ${withReturn(code)}\n})()`);

/** As in a REPL, a script that ends with an expression gives its value. */
function withReturn(code: string): string {
  try {
    const options = { allowReturnOutsideFunction: true, allowAwaitOutsideFunction: true };
    const { body } = parse(code, { ecmaVersion: "latest", ...options });
    const last = body.findLast(({ type }) => type !== "EmptyStatement");
    return last?.type === "ExpressionStatement"
      ? `${code.slice(0, last.start)};return ${code.slice(last.start)}`
      : code;
  } catch {
    // QuickJS words the syntax error.
    return code;
  }
}

/**
 * QuickJS does not report the error of a promise that nothing awaits. So each async function becomes a plain one, which
 * passes its promise to `TRACK`: `async function f(a) {…}` is `function f(...args) { return TRACK((async (a) => {…})(...args)) }`.
 */
function withTracking(source: string): string {
  const tokens: Token[] = [];
  let program: Node;
  try {
    program = parse(source, { ecmaVersion: "latest", onToken: tokens });
  } catch {
    // QuickJS words the syntax error.
    return source;
  }
  const find = (text: string, from: number): number =>
    tokens.find(({ start, end }) => start >= from && source.slice(start, end) === text)?.start ?? from;
  const edits: Edit[] = [];
  fullAncestor(program, (node, _state, ancestors) => {
    const { async, generator, body, start, end } = node as FunctionNode;
    if (!async || generator) return;
    if (node.type === "ArrowFunctionExpression") {
      edits.push({ at: start, insert: `(...__args) => ${TRACK}((` }, { at: end, insert: ")(...__args))" });
      return;
    }
    // A method's function begins at its parameters, and its `async` stands before its name.
    const head = source[start] === "(" ? (ancestors.at(-2)?.start ?? start) : start;
    edits.push(
      { at: find("async", head), remove: "async".length, insert: "" },
      { at: find("(", start), insert: `(...__args) { return ${TRACK}((async ` },
      { at: body.start, insert: "=> " },
      { at: end, insert: ")(...__args)) }" },
    );
  });
  // Inner functions are visited first, and the sort is stable, so an inner function that ends with its outer one closes first.
  let [text, from] = ["", 0];
  for (const { at, remove = 0, insert } of edits.sort((a, b) => a.at - b.at)) {
    text += source.slice(from, at) + insert;
    from = at + remove;
  }
  return text + source.slice(from);
}
