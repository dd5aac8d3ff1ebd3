// The request context that pages and actions receive.
import type { Admin, Deployment } from "../../port/index.ts";
import type { Directory } from "./directory.ts";
import type { ConsoleHost } from "./options.ts";
import type { Viewer } from "./sign-in.ts";

/** The fields of a query string or a form. */
export type Fields = Record<string, string | undefined>;

/** How many rows or steps come before this page. */
export const skipIn = ({ skip = "" }: Fields): number => (/^\d{1,9}$/.test(skip) ? Number(skip) : 0);

export interface ActionResult {
  /** A sentence that names what was acted on. */
  note: string;
  /** There was nothing to do, and `note` says why. */
  didNothing?: boolean;
  /** The reader returns to the page that had the button, or to this address if the browser sends no referrer. */
  back: string;
}

/** Runs once for a click, even if the form is sent twice. A `ThreadlingError` says why it failed. */
export type Action = (view: View, form: Fields) => Promise<ActionResult>;

/** The console's path in the browser, where a proxy may have put it below that of PUBLIC_URL. */
export const rootOf = ({ http }: Deployment): string => new URL(`${http.publicUrl ?? "http://host"}/console`).pathname;

/** Holds the host, the viewer and the looked-up names for one request. */
export class View {
  readonly host: ConsoleHost;
  readonly admin: Admin;
  readonly viewer: Viewer;
  readonly directory: Directory;
  readonly #root: string;

  constructor(host: ConsoleHost, viewer: Viewer, directory: Directory) {
    this.host = host;
    this.admin = host.admin;
    this.viewer = viewer;
    this.directory = directory;
    this.#root = rootOf(host.deployment);
  }

  /** Who acts, for the log. */
  get by(): string {
    return `${this.viewer.place.platform}:${this.viewer.person.id}`;
  }

  href(page: string, query: Fields = {}): string {
    const given = Object.entries(query).filter((field): field is [string, string] => Boolean(field[1]));
    return `${this.#root}${page && `/${page}`}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
  }
}
