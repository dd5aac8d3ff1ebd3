// A new server's secrets: where each comes from, and the variable that holds it. agent.json gets only references.
import { isCredentialName, secretsIn } from "../../lib/secrets.ts";
import { askHidden } from "../setup/prompts.ts";
import type { AgentFolder } from "./agent-folder.ts";
import { type AddOptions, refusal } from "./candidate.ts";

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export const isVariableName = (name: string): boolean => /^[a-z_]\w*$/i.test(name);

/** Some services put the key in the path, where no name marks it. */
const looksRandom = (text: string): boolean =>
  UUID.test(text) ||
  (text.length >= 20 && text.split(/[^a-z\d]/i).some((run) => /^(?=.*\d)(?=.*[a-z]).{12}/i.test(run)));

/** Replaces each key in an address's path and query. */
function replaceKeys(address: string, replace: (key: string) => string): string {
  const [, origin = "", path = "", query = ""] = /^(\w+:\/\/[^/?#]*)?([^?#]*)([^#]*)/.exec(address) ?? [];
  const hide = (value: string, name = ""): string =>
    !value.includes("${") && (isCredentialName(name) || looksRandom(value)) ? replace(value) : value;
  const pairs = query.replace(/([^?&=]+)=([^&]+)/g, (_, name: string, value: string) => `${name}=${hide(value, name)}`);
  return origin + path.replace(/[^/]+/g, (part) => hide(part)) + pairs;
}

export function keysIn(address: string): string[] {
  const found = secretsIn("url", address);
  if (/^https?:/i.test(address)) {
    replaceKeys(address, (key) => {
      found.push(key);
      return key;
    });
  }
  return found;
}

/** Compares two addresses, ignoring the keys in them. */
export function isSameAddress(one: string, other: string): boolean {
  const plain = (address: string): string | undefined => {
    const url = URL.parse(replaceKeys(address, () => "key"));
    return url ? url.origin + url.pathname.replace(/\/$/, "") + url.search : undefined;
  };
  return plain(one) === plain(other);
}

export interface KeyKind {
  /** Such as "a Linear API key". */
  label: string;
  /** Converts a key to its stored form. Must be idempotent, since a stored key may be passed in again. */
  encode?(key: string): string;
}

export class Keys {
  /** What goes into `.env`. */
  readonly variables: Record<string, string> = {};
  /** The variables that the admin still has to set, each with what it takes. */
  readonly missing = new Map<string, string>();
  /** Everything that must not be printed. */
  readonly secrets: string[] = [];
  readonly #agent: AgentFolder;
  readonly #options: AddOptions;
  readonly #attended: boolean;
  readonly #piped?: string;

  constructor(agent: AgentFolder, options: AddOptions, attended: boolean, piped: string | undefined) {
    this.#agent = agent;
    this.#options = options;
    this.#attended = attended;
    this.#piped = piped;
    const wrong = options.env?.some((name) => !isVariableName(name));
    if (wrong) throw refusal("--env takes a variable's name alone.", "Export its value, or add --key-stdin.");
  }

  /**
   * The variable for a server's key. The default is a name that no other server or program uses, so that an exported
   * GITHUB_TOKEN does not go to whichever host has "github" in its name.
   */
  variableFor(server: string): string {
    const [named, another] = this.#options.env ?? [];
    if (another) throw refusal("This server takes one key.", "Give --env once.");
    return named ?? this.#unused(server, (name) => this.#agent.mentions(name));
  }

  /** The key, if it was given before any question. */
  given(variable: string | undefined): string | undefined {
    const key = this.#piped ?? (variable && this.#agent.env.get(variable));
    if (key) this.secrets.push(key);
    return key;
  }

  /** Finds a key or asks for it, and resolves with its reference. `again`: the last one was refused. */
  async obtain(variable: string, { label, encode = String }: KeyKind, again = false): Promise<string> {
    const given = again ? undefined : this.given(variable);
    const key = given ?? (this.#attended ? await askHidden(`Paste ${label}`) : undefined);
    if (key) {
      // A package's variable may have any name, and its errors are shown.
      this.secrets.push(key);
      return this.store(variable, encode(key));
    }
    if (this.#options.check) {
      const remedy = `Set ${variable} to ${label}, or pipe that in with --key-stdin. Nothing was written.`;
      throw refusal("It needs a key.", remedy);
    }
    this.missing.set(variable, label);
    // With a fallback, the bot still starts and reloads in the meantime.
    return `\${env:${variable}:-}`;
  }

  /** Queues the variable for `.env`, and returns its `${env:…}` reference. */
  store(variable: string, value: string): string {
    this.variables[variable] = value;
    this.secrets.push(...secretsIn(variable, value));
    return `\${env:${variable}}`;
  }

  /** Stores a secret that was part of an address or an argument, and returns its reference. */
  extract(server: string, secret: string): string {
    const isTaken = (name: string): boolean =>
      this.#agent.mentions(name) || (this.variables[name] ?? this.#agent.env.get(name) ?? secret) !== secret;
    return this.store(this.#unused(server, isTaken, "_ADDRESS_KEY"), secret);
  }

  /** The address, with references in place of its keys. */
  hideIn(server: string, address: string): string {
    return replaceKeys(address, (key) => this.extract(server, key));
  }

  #unused(server: string, isTaken: (name: string) => boolean, ending = "_SERVER_KEY"): string {
    const base = server.toUpperCase().replace(/\W+/g, "_").replace(/^\d/, "_$&") + ending;
    let name = base;
    for (let count = 2; isTaken(name); count++) name = `${base}_${count}`;
    return name;
  }
}
