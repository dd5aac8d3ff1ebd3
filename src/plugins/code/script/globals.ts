/** The host functions of a script. Values cross as JSON, so a script can never reach a Node object. */
interface Bridge {
  log(text: string): void;
  /** Throws what went wrong. */
  file(request: string): string;
  tool(name: string, args: string): Promise<string>;
  format(request: string): string;
  /** `how` is the JSON of a locale and its options. */
  compare(how: string, a: string, b: string): number;
}

/**
 * Runs inside QuickJS, from its source text, so it must use nothing else of this module.
 * Returns the function that turns a script's value into text.
 */
export function defineGlobals(bridge: Bridge): (value: unknown) => string {
  const { parse, stringify } = JSON;

  /** JSON would show most of these as null or {}. */
  function plain(_key: string, value: unknown): unknown {
    if (typeof value === "bigint" || value instanceof Error || value instanceof RegExp) return String(value);
    if (typeof value === "number" && !Number.isFinite(value)) return String(value);
    if (value instanceof Promise) return "[a promise: await it]";
    // Object keys would all become "[object Object]", so a Map that has any is shown as a list of pairs.
    if (value instanceof Map && ![...value.keys()].some((key) => key instanceof Object))
      return Object.fromEntries(value);
    const isIterable = value instanceof Object && !Array.isArray(value) && Symbol.iterator in value;
    return isIterable ? [...(value as Iterable<unknown>)] : value;
  }

  function show(value: unknown): string {
    const shown = plain("", value);
    return typeof shown === "object" ? stringify(shown, plain) : String(shown);
  }

  function file(...request: unknown[]): unknown {
    const text = stringify(request, plain);
    try {
      return parse(bridge.file(text));
    } catch (error) {
      // An error from the bridge has no script stack, so a new one is made, which has the script's line.
      throw error instanceof Error ? new Error(error.message) : error;
    }
  }

  /** A table crosses the bridge as columns, which is faster and smaller than rows. */
  function table(path: unknown, sheet: unknown, options: object): unknown[] {
    const given = { ...(typeof sheet === "object" ? sheet : { sheet }), ...options };
    const [names, columns] = file("table", path, given) as [string[], unknown[][]];
    // QuickJS makes an object much faster from a literal than by a loop over its keys.
    const cells = names.map((name, at) => `[${stringify(name)}]: columns[${at}][row]`);
    const rowAt = new Function("columns", `return (_, row) => ({ ${cells} })`)(columns);
    return columns[0]?.map(rowAt) ?? [];
  }

  async function callTool(name: string, args: unknown = {}): Promise<string> {
    // Made now, since the script's line is gone from the stack by the time that the call fails.
    const failure = new Error();
    try {
      return parse(await bridge.tool(name, stringify(args)));
    } catch (error) {
      throw Object.assign(failure, { message: `tools.${name}: ${(error as Error).message}` });
    }
  }

  const log = (...values: unknown[]): void => bridge.log(stringify(values.map(show).join(" ")));
  const format = (method: string, value: unknown, locale: unknown, options: unknown): string =>
    bridge.format(
      stringify([method, typeof value === "bigint" ? value : String(Number(value)), locale, options], plain),
    );
  // These are functions, and not classes, so that they work with and without `new`, as Intl's do.
  function NumberFormat(locale: unknown, options: unknown): object {
    return { format: (value: unknown) => format("NumberFormat", value, locale, options) };
  }
  function DateTimeFormat(locale: unknown, options: unknown): object {
    return { format: (value: unknown = Date.now()) => format("DateTimeFormat", value, locale, options) };
  }

  function Collator(locale: unknown, options: unknown): { compare(a: unknown, b: unknown): number } {
    const how = stringify([locale, options]);
    return { compare: (a, b) => bridge.compare(how, String(a), String(b)) };
  }

  // QuickJS has no locales, and models count on them.
  Object.defineProperty(String.prototype, "localeCompare", {
    value(other: unknown, locale: unknown, options: unknown) {
      return Collator(locale, options).compare(this, other);
    },
  });
  for (const [type, methods] of [
    [Number, ["toLocaleString"]],
    [BigInt, ["toLocaleString"]],
    [Date, ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]],
  ] as const) {
    for (const method of methods) {
      Object.defineProperty(type.prototype, method, {
        value(locale: unknown, options: unknown) {
          return format(type === Date ? method : "NumberFormat", this.valueOf(), locale, options);
        },
      });
    }
  }

  Object.assign(globalThis, {
    console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
    Intl: { NumberFormat, DateTimeFormat, Collator },
    files: {
      read: (path: unknown, as: unknown) =>
        as === "bytes" ? Uint8Array.from(file("readBytes", path) as number[]) : file("read", path),
      write: (path: unknown, data: unknown) =>
        void file(data instanceof Uint8Array ? "writeBytes" : "write", path, data),
      list: (path: unknown) => file("list", path ?? "."),
      table,
      writeTable: (path: unknown, rows: unknown) => void file("writeTable", path, rows),
    },
    tools: new Proxy(
      {},
      {
        // `await` and JSON look for these two on any object.
        get: (_tools, name) =>
          typeof name === "string" && name !== "then" && name !== "toJSON"
            ? (args: unknown) => callTool(name, args)
            : undefined,
      },
    ),
  });
  return (value) => stringify(value === undefined ? "" : show(value));
}
