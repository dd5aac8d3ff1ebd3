// What every page is handed.
import type { Settings } from "../../config/settings.ts";
import { mask, spellingsOf } from "../../lib/text.ts";
import { type Db, parse } from "../../store/schema.ts";
import type { BuiltinHost } from "../host.ts";
import type { Directory } from "./directory.ts";
import type { Viewer } from "./sign-in.ts";

/** Of a query string or a form. */
export type Fields = Record<string, string | undefined>;

/** How many rows or steps come before this page. */
export const skipIn = ({ skip = "" }: Fields): number => (/^\d{1,9}$/.test(skip) ? Number(skip) : 0);

/** Resolves with what it did and the page to go to. A `ThreadlingError` says why it did nothing. */
export type Action = (view: View, form: Fields) => Promise<{ note: string; back: string }>;

/** The console's path in the browser, where a proxy may have put it below that of PUBLIC_URL. */
export const rootOf = ({ http }: Settings): string => new URL(`${http.publicUrl ?? "http://host"}/console`).pathname;

/** One request's way to the bot. */
export class View {
  readonly host: BuiltinHost;
  readonly db: Db;
  readonly viewer: Viewer;
  readonly directory: Directory;
  readonly #root: string;
  readonly #secrets: string[];

  constructor(host: BuiltinHost, viewer: Viewer, directory: Directory) {
    this.host = host;
    this.db = host.db;
    this.viewer = viewer;
    this.directory = directory;
    this.#root = rootOf(host.settings);
    this.#secrets = spellingsOf(host.settings.secrets);
  }

  /** Who acts, for the log. */
  get by(): string {
    return `${this.viewer.place.platform}:${this.viewer.person.id}`;
  }

  href(page: string, query: Fields = {}): string {
    const given = Object.entries(query).filter((field): field is [string, string] => Boolean(field[1]));
    return `${this.#root}${page && `/${page}`}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
  }

  mask(text: string): string {
    return mask(text, this.host.settings.secrets);
  }

  /** Stored JSON with secrets masked, since a person may have pasted one into a message. */
  parse<T>(json: string): T {
    if (!this.#secrets.some((secret) => json.includes(secret))) return parse(json);
    return JSON.parse(json, (_key, value) => (typeof value === "string" ? this.mask(value) : value));
  }
}
