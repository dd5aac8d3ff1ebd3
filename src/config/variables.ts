import { homedir } from "node:os";
import { basename, dirname, sep } from "node:path";
import type { Path, Report } from "../lib/report.ts";
import { secretsIn } from "../lib/secrets.ts";
import { nearest } from "../lib/suggest.ts";
import type { Environment } from "./environment.ts";
import { agentKeys, type Input } from "./schema.ts";

/** Not expanded: prose, other programs' keys, and the model's key, which `readModel` expands if it is needed. */
const AS_WRITTEN = ["prompt", "description", "inputs", "dev", "sandbox", "preferences", "apiKey"];
const FROM_ENVIRONMENT = /^(?:env:([\w.-]+)|([A-Z_][A-Z\d_]*))(?::-(.*))?$/;

/** Fills in the `${…}` of an agent's file. */
export class Variables {
  /** The secrets among the values that were filled in. */
  readonly secrets: string[] = [];
  readonly #env: Environment;
  readonly #inputs: Map<string, Input>;
  readonly #fixed: Map<string, string>;

  constructor(data: unknown, folder: string, env: Environment) {
    const project = [".vscode", ".cursor"].includes(basename(folder)) ? dirname(folder) : folder;
    const fixed = { userHome: homedir(), workspaceFolder: project, workspaceFolderBasename: basename(project) };
    this.#env = env;
    this.#inputs = new Map(
      agentKeys
        .pick({ inputs: true })
        .safeParse(data)
        .data?.inputs?.map((input) => [input.id, input]),
    );
    this.#fixed = new Map(Object.entries({ ...fixed, pathSeparator: sep, "/": sep }));
  }

  /** A deep copy with variables expanded. Unset keys and the contents of disabled servers are dropped. */
  expandAll(value: unknown, report: Report, path: Path = [], parents: unknown[] = []): unknown {
    if (typeof value === "string") return this.expand(value, report, path);
    // Options from code can hold a cycle, a Map or a URL. Those are left for the schema to refuse.
    if (parents.includes(value)) return value;
    const expandAt = (key: string | number, item: unknown): unknown =>
      this.expandAll(item, report, [...path, key], [...parents, value]);
    if (Array.isArray(value)) return value.map((item, index) => expandAt(index, item));
    if (!isRecord(value)) return value;
    if (isServer(path) && value.disabled === true) return { disabled: true };
    const holdsSettings = !["env", "headers"].includes(String(path.at(-1))) && !isFreeForm(path);
    const isUnset = (item: unknown): boolean =>
      item === undefined ||
      (item === null ? path.at(-1) !== "limits" && !isFreeForm(path) : item === "" && !path.length);
    const expandKey = (key: string, item: unknown): unknown =>
      holdsSettings && AS_WRITTEN.includes(key) && !isServer([...path, key]) && path.join() !== "models"
        ? item
        : expandAt(key, item);
    const entries = Object.entries(value).filter(([, item]) => !isUnset(item));
    return Object.fromEntries(entries.map(([key, item]) => [key, expandKey(key, item)]));
  }

  expand(text: string, report: Report, path: Path): string {
    return text.replace(/\$\{([^${}]+)\}/g, (written, name: string) => {
      const [, prefixed, bare, fallback] = FROM_ENVIRONMENT.exec(name) ?? [];
      // A bare name among arguments is for a shell, or the server itself, to fill in.
      if (bare && path.includes("args")) return written;
      const input = name.startsWith("input:") ? name.slice("input:".length) : undefined;
      const variable = prefixed ?? bare ?? input?.replace(/\W/g, "_").toUpperCase();
      if (!variable) return this.#fixed.get(name) ?? this.#keepUnexpanded(name, report, path);
      const declared = this.#inputs.get(input ?? "");
      const value = this.#env.get(variable) ?? fallback ?? declared?.default;
      const { howToSet } = this.#env.problems.wording;
      if (value === undefined) report(path, `needs ${variable}, which is not set`, howToSet(variable));
      else this.secrets.push(...secretsIn(declared?.password ? "password" : variable, value));
      return value ?? written;
    });
  }

  #keepUnexpanded(name: string, report: Report, path: Path): string {
    const written = `\${${name}}`;
    const forProcess = path.some((key) => key === "args" || key === "env" || key === "cwd");
    if (name === "workspace") {
      if (!forProcess) report(path, `cannot hold ${written}`, "It works in a server's args, env and cwd.");
      return written;
    }
    const meant = nearest(name, ["workspace", ...this.#fixed.keys()]);
    const remedy = meant ? `Did you mean \${${meant}}?` : "Write ${env:NAME} for an environment variable.";
    if (meant || !path.includes("args")) report(path, `holds ${written}, which is not known`, remedy);
    return written;
  }
}

/** A model's `body` and a plug-in's `options` hold keys that are not the bot's, and null is a value there. */
const isFreeForm = ([section, , key]: Path): boolean =>
  (section === "models" && key === "body") || (section === "plugins" && key === "options");
const isServer = (path: Path): boolean => path.length === 2 && (path[0] === "servers" || path[0] === "mcpServers");

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === "[object Object]";
