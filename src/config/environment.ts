import { urlFault } from "../lib/report.ts";
import { nearest } from "../lib/suggest.ts";
import type { Problems } from "./problems.ts";

/** `npm run schema` writes these into docs/reference/settings.md. */
export const VARIABLE_MEANINGS = {
  HF_TOKEN:
    "A Hugging Face token. It is sent only over HTTPS to `huggingface.co`, `hf.co`, `huggingface.cloud` and " +
    "their subdomains.",
  API_KEY: "The key of any other model server or provider. It overrides `apiKey`.",
  MODEL_ID: "Overrides `model`.",
  PROVIDER: "Overrides `provider`.",
  ENDPOINT_URL: "Overrides `endpointUrl`.",
  SLACK_BOT_TOKEN: "Slack's bot token, `xoxb-…`. It needs `SLACK_APP_TOKEN` or `SLACK_SIGNING_SECRET`.",
  SLACK_APP_TOKEN: "Slack's app-level token for Socket Mode, `xapp-…`.",
  SLACK_SIGNING_SECRET: "Verifies Slack's events over HTTP.",
  SLACK_API_URL: "Another base for Slack's API, ending in `/api`.",
  DISCORD_TOKEN: "Discord's bot token.",
  DISCORD_API_URL: "Another base for Discord's API, ending in `/api`.",
  DATA_DIR: "The folder of the SQLite store and the workspaces, relative to the current one. Default `./data`.",
  DATABASE_URL: "A `postgres://…` address, to use PostgreSQL in place of SQLite.",
  HOST: "The address on which the bot's HTTP server listens. Default `127.0.0.1`.",
  PORT: "That server's port. Default 8790.",
  PUBLIC_URL: "That server's address from outside, for links and callbacks.",
  SECRET_KEY: "Encrypts stored sign-ins. It needs at least 16 characters.",
  METRICS_TOKEN: "The bearer token for `/metrics`.",
  LOG_LEVEL: "`trace`, `debug`, `info`, `warn`, `error`, `fatal` or `silent`. Default `info`.",
};

export type Variable = keyof typeof VARIABLE_MEANINGS;

export const VARIABLES = Object.keys(VARIABLE_MEANINGS) as Variable[];

const OTHER_SPELLINGS = new Map([
  ["DISCORD_BOT_TOKEN", "DISCORD_TOKEN"],
  ["SLACK_TOKEN", "SLACK_BOT_TOKEN"],
]);

/** Removes a "Bot" or "Bearer" prefix, which people often paste with a token. */
export const bareToken = (pasted: string): string => pasted.trim().replace(/^(Bot|Bearer)\s+/i, "");

/** The real environment over the `.env` files, without empty values. It knows where each value came from. */
export class Environment {
  readonly problems: Problems;
  readonly #values = new Map<string, { value: string; file?: string }>();
  readonly #asked = new Set<string>();
  readonly #ofPlugins = new Set<string>();

  /** `files` has each file's values by its path. A later file wins over an earlier one. */
  constructor(real: NodeJS.ProcessEnv, problems: Problems, files = new Map<string, NodeJS.ProcessEnv>()) {
    this.problems = problems;
    for (const [file, values] of files) this.#add(values, file);
    this.#add(real);
  }

  get(name: string): string | undefined {
    this.#asked.add(name);
    return this.#values.get(name)?.value;
  }

  /** For a plug-in, which reads one variable or a family of them. */
  startingWith(prefix: string): Record<string, string> {
    this.#ofPlugins.add(prefix);
    const family = [...this.#values].filter(([name]) => name.startsWith(prefix));
    return Object.fromEntries(family.map(([name, { value }]) => [name, value]));
  }

  /** The variables that only a `.env` sets, and that mean nothing to the bot or to Node. */
  others(): Record<string, string> {
    const isOurs = (name: string): boolean =>
      VARIABLES.some((known) => known === name) ||
      [...this.#ofPlugins].some((prefix) => name.startsWith(prefix)) ||
      /^NODE_|^(HTTPS?|NO)_PROXY$/i.test(name);
    const others = [...this.#values].filter(([name, { file }]) => file && !isOurs(name));
    return Object.fromEntries(others.map(([name, { value }]) => [name, value]));
  }

  /** Every value that a `.env` sets or the settings have used, and any other that is long enough to be a key. The
   * model's name is not among them, since every reply and cost is recorded under it. */
  values(): string[] {
    const isUsed = (name: string): boolean =>
      this.#asked.has(name) || [...this.#ofPlugins].some((prefix) => name.startsWith(prefix));
    return [...this.#values]
      .filter(
        ([name, { value, file }]) => file || isUsed(name) || (value.length >= 16 && !/PATH|PWD|HOME|^_$/.test(name)),
      )
      .filter(([name]) => name !== "MODEL_ID" && name !== "PROVIDER")
      .map(([, { value }]) => value);
  }

  report(name: string, what: string, remedy: string): void {
    const entry = this.#values.get(name);
    this.problems.in(entry ? (entry.file ?? "environment") : ".env")([name], what, remedy);
  }

  /** A value that goes into an HTTP header, where one stray character would fail every request. */
  token(name: Variable): string | undefined {
    const value = bareToken(this.get(name) ?? "") || undefined;
    if (value && /[^!-~]|["'<>]/.test(value)) {
      this.report(name, "holds a space, a quotation mark or another stray character", "Paste the value alone.");
    }
    return value;
  }

  url(name: Variable): string | undefined {
    const value = this.get(name);
    const fault = value && urlFault(value);
    if (fault) this.report(name, ...fault);
    return fault ? undefined : value;
  }

  /** Call after all reads. Other programs may share a `.env`, so only a near miss of an unset variable is reported. */
  reportMisspelt(): void {
    // A prefix such as OTEL_ names a family, and no variable.
    const unset = [...VARIABLES, ...this.#ofPlugins].filter((name) => !this.#values.has(name) && !name.endsWith("_"));
    for (const [name, { file }] of this.#values) {
      if (!file || this.#asked.has(name) || VARIABLES.some((known) => known === name)) continue;
      const meant = OTHER_SPELLINGS.get(name) ?? nearest(name, unset, name.length > 10 ? 2 : Number(name.length > 6));
      if (meant && unset.includes(meant)) this.report(name, "is not a setting", `Did you mean ${meant}?`);
    }
  }

  #add(values: NodeJS.ProcessEnv, file?: string): void {
    for (const [name, value] of Object.entries(values)) {
      if (value?.trim()) this.#values.set(name, { value: value.trim(), file });
    }
  }
}
