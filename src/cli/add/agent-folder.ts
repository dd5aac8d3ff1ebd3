// The agent's folder for `add`: reads the settings, drafts them with the new server, and saves the draft.
import { basename, dirname, isAbsolute, join } from "node:path";
import { loadEnvironment } from "../../config/env-file.ts";
import type { Environment } from "../../config/environment.ts";
import { findAgentFile } from "../../config/files.ts";
import { parseJsonc } from "../../config/jsonc.ts";
import { Problems } from "../../config/problems.ts";
import type { ServerEntry } from "../../config/schema.ts";
import type { Settings } from "../../config/settings.ts";
import { isRecord } from "../../config/variables.ts";
import type { Path } from "../../lib/report.ts";
import { resolvePath } from "../../lib/text-file.ts";
import { BUILTINS, loadSettings } from "../../loader/settings.ts";
import type { ServerEntrySettings } from "../../mcp/settings.ts";
import { withVariables } from "../setup/edit-env.ts";
import { envFiles, pathFrom, saveAll, schemaFrom, textAsSaved } from "../setup/files.ts";
import { refusal } from "./candidate.ts";
import { withItem } from "./edit-json.ts";

/** The agent with one more server. Nothing of it is on disk yet. */
export interface Draft {
  text: string;
  variables: Record<string, string>;
  settings: Settings;
  server: ServerEntrySettings;
}

/**
 * A problem elsewhere, such as a variable that only the bot's own environment sets, is no reason to refuse a server.
 */
const problemsUnder = (path: Path): Problems =>
  new Problems({ concerns: (key) => path.every((part, index) => key[index] === part) });

export class AgentFolder {
  readonly folder: string;
  readonly file: string;
  readonly env: Environment;
  readonly settings: Settings;
  /** Undefined while there is no file. */
  readonly #saved?: string;
  readonly #text: string;
  readonly #written: Record<string, unknown>;

  constructor(given = ".") {
    const problems = new Problems({ concerns: () => false });
    const path = resolvePath(process.cwd(), given);
    this.file = findAgentFile(undefined, path, problems) ?? join(path, "agent.json");
    problems.throwIfAny([]);
    this.folder = dirname(this.file);
    this.#saved = textAsSaved(this.file);
    this.#text = this.#saved ?? `${JSON.stringify({ $schema: schemaFrom(this.folder) }, null, 2)}\n`;
    this.settings = this.#load(this.#text, {}, problems);
    this.env = loadEnvironment(process.env, [process.cwd(), this.folder], problems);
    const written = parseJsonc(this.#text, () => {});
    if (!isRecord(written)) throw refusal(`${this.file} holds no settings.`, "Put them inside one pair of { }.");
    this.#written = written;
  }

  /** Whether the file has this text anywhere, also in a comment. */
  mentions(text: string): boolean {
    return this.#text.includes(text);
  }

  /** A path as agent.json names it, starting from `base`, so that the folder can be moved. */
  refer(path: string, base: "." | "${workspaceFolder}"): string {
    const inner = pathFrom(this.folder, path);
    return isAbsolute(inner) || inner.split("/")[0] === ".." ? path : `${base}/${inner}`;
  }

  /** Throws if the bot would refuse the entry. */
  draft(name: string, entry: ServerEntry, variables: Record<string, string>): Draft {
    const { text, path } = this.#with(name, entry);
    const settings = this.#load(text, variables, problemsUnder(path));
    const server = settings.servers.find((one) => one.name === name);
    if (server) return { text, variables, settings, server };
    // A list that has a malformed entry is not read at all.
    this.#load(text, variables, problemsUnder(path.slice(0, 1)));
    throw refusal(`The servers in ${this.file} cannot be read.`, "`threadling doctor` says why.");
  }

  /** Throws the problems that would stop the bot from loading the draft. */
  assertLoads({ text, variables }: Draft): void {
    this.#load(text, variables, new Problems());
  }

  /** Returns the names of the files that it wrote. */
  save({ text, variables }: Draft): string[] {
    if (textAsSaved(this.file) !== this.#saved) {
      throw refusal(`${this.file} was changed in the meantime.`, "Nothing was written. Run the command again.");
    }
    const env = withVariables(textAsSaved(join(this.folder, ".env")) ?? "", variables);
    const files = [...(Object.keys(variables).length ? envFiles(this.folder, env) : []), { path: this.file, text }];
    saveAll(files);
    return files.map(({ path }) => basename(path));
  }

  #load(text: string, variables: Record<string, string>, problems: Problems): Settings {
    const draft = { path: this.file, text: text.replace(/\r\n?/g, "\n") };
    return loadSettings({ cwd: process.cwd(), env: { ...process.env, ...variables }, draft, problems });
  }

  #with(name: string, entry: ServerEntry): { text: string; path: Path } {
    const section = ["servers", "mcpServers"].find((key) => (this.#written[key] ?? undefined) !== undefined);
    const named = name === entry.builtin ? entry : { name, ...entry };
    if (!section) {
      // A list takes the place of the default one, so it starts with the servers that the bot has had.
      const list = [...BUILTINS.servers.defaults.map((builtin) => ({ builtin })), named];
      return { text: withItem(this.#text, [], "servers", list), path: ["servers", list.length - 1] };
    }
    const list = this.#written[section];
    if (Array.isArray(list)) {
      return { text: withItem(this.#text, [section], undefined, named), path: [section, list.length] };
    }
    if (!isRecord(list)) throw refusal(`"${section}" in ${this.file} is no list.`, "`threadling doctor` says more.");
    if (Object.hasOwn(list, name)) throw refusal(`"${section}" has a key ${name} already.`, "Choose another --name.");
    return { text: withItem(this.#text, [section], name, entry), path: [section, name] };
  }
}
