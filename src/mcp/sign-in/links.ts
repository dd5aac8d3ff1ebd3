import { createHash, randomBytes, randomInt } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Person, Place } from "../../agent/scope.ts";
import { explain, problemOf, ThreadlingError } from "../../lib/errors.ts";
import { type Route, respond } from "../../lib/http.ts";
import { ENGLISH, type Language, type LanguageAt, sentences, type Text } from "../../lib/language.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { clip, mask } from "../../lib/text.ts";
import { SERVER } from "../phrases.ts";
import { type Accounts, personKey } from "./accounts.ts";
import type { SignInOptions } from "./auth.ts";
import type { Client, Flow } from "./oauth.ts";

/** A sign-in under way. It is stored as a link, then as a visit, then as tokens that wait for their code. */
interface Attempt {
  owner: string;
  /** Who asked for the link. Only they can enter its code. */
  by: string;
  /** Where they asked, for the language of the pages. */
  channel?: string;
  state: string;
  scope?: string;
  flow: Flow;
}

interface Unconfirmed extends Attempt {
  code: string;
  tries: number;
  expiresAt: number;
}

const STEP_MS = 15 * MINUTE;
const DIGITS = 8;
const TRIES = 5;
/** The owner of links and visits: a browser finds them by the secret in its URL, and names no person. */
const ANONYMOUS = "sign-in";

const secret = (): string => randomBytes(32).toString("base64url");
const slot = (step: string, key: string): string => `${step}/${createHash("sha256").update(key).digest("base64url")}`;
const queryOf = (request: IncomingMessage): URLSearchParams => new URL(request.url ?? "", "http://bot").searchParams;

/** Runs a sign-in, from the private link to the connected account. Each step is stored, so any replica can continue. */
export class SignIns {
  readonly #servers: () => Accounts[];
  readonly #base: string;
  readonly #metadata: Client["metadata"];
  readonly #secrets: readonly string[];
  readonly #languageAt: LanguageAt;
  readonly #log: Log;

  constructor(servers: () => Accounts[], options: SignInOptions | undefined, secrets: readonly string[], log: Log) {
    const { baseUrl = "", languageAt = () => ENGLISH } = options ?? {};
    this.#languageAt = languageAt;
    this.#servers = servers;
    this.#base = `${baseUrl.replace(/\/+$/, "")}/oauth`;
    this.#metadata = {
      client_name: "Threadling",
      redirect_uris: [`${this.#base}/callback`],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
    this.#secrets = secrets;
    this.#log = log;
  }

  get routes(): Route[] {
    const describe: Route["handle"] = (_request, response) =>
      respond(response, 200, { ...this.#metadata, client_id: `${this.#base}/client.json` });
    return [
      { method: "GET", path: "/oauth/start", handle: (request, response) => this.#start(request, response) },
      { method: "GET", path: "/oauth/callback", handle: (request, response) => this.#callback(request, response) },
      { method: "GET", path: "/oauth/client.json", handle: describe },
    ];
  }

  /** A link that works once and expires. Its last page shows a code. */
  async link(server: string, place: Place, person: Person): Promise<string> {
    const accounts = this.#find(server);
    const [ticket, state] = [secret(), secret()];
    const owner = accounts.ownerOf(place, person);
    const { begin } = await import("./oauth.ts");
    const flow = await begin(this.#clientOf(accounts), await accounts.wantedBy(owner), state).catch((error) => {
      const remedy = SERVER.checkOauth();
      const cause = SERVER.signInNotStarted({ server, reason: this.#explain(error) });
      throw new ThreadlingError("sign-in", cause, remedy);
    });
    const scope = new URL(flow.authorizationUrl ?? "").searchParams.get("scope") ?? undefined;
    const attempt: Attempt = { owner, by: personKey(place, person), channel: place.channel, state, scope, flow };
    await accounts.vault.set(ANONYMOUS, slot("link", ticket), attempt, Date.now() + STEP_MS);
    return `${this.#base}/start?ticket=${ticket}`;
  }

  /** Connects the account if this person asked for the link whose page showed the code. Few wrong codes are allowed. */
  async confirm(server: string, place: Place, person: Person, code: string): Promise<boolean> {
    const accounts = this.#find(server);
    const [owner, by] = [accounts.ownerOf(place, person), personKey(place, person)];
    const digits = code.normalize("NFKC").replace(/\D/g, "");
    // Input that cannot be a code, such as a reply in words, does not count as a try.
    if (digits.length !== DIGITS) return false;
    const name = slot("code", by);
    const entry = await accounts.vault.get<Unconfirmed>(owner, name);
    if (!entry || entry.value.tries >= TRIES) return false;
    // Each try is counted before it is judged, so that guessing in parallel gains nothing.
    const counted = { ...entry.value, tries: entry.value.tries + 1 };
    if (!(await accounts.vault.swap(owner, name, entry, counted, counted.expiresAt))) return false;
    if (digits !== counted.code) return false;
    await accounts.connect(owner, counted.flow, counted.scope);
    await accounts.vault.take(owner, name);
    this.#log.info({ server, owner, by }, "Signed in");
    return true;
  }

  async #start(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const found = await this.#take("link", queryOf(request).get("ticket"));
    if (!found) return sendPage(response, 410, this.#languageAt(), SERVER.linkUsed(), SERVER.newLink());
    const [accounts, attempt] = found;
    await accounts.vault.set(ANONYMOUS, slot("visit", attempt.state), attempt, Date.now() + STEP_MS);
    response.writeHead(302, { ...PRIVATE, location: attempt.flow.authorizationUrl }).end();
  }

  async #callback(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const query = queryOf(request);
    const found = await this.#take("visit", query.get("state"));
    if (!found) return sendPage(response, 410, this.#languageAt(), SERVER.signInOver(), SERVER.newLink());
    const [accounts, attempt] = found;
    const language = this.#languageAt({ channel: attempt.channel ?? "" });
    try {
      const code = await this.#storeUnconfirmed(accounts, attempt, query);
      const whose = accounts.shared ? SERVER.wholeTeam() : SERVER.whoeverEnters();
      const text = SERVER.enterCode({ who: whose, server: accounts.name });
      sendPage(response, 200, language, SERVER.oneMoreStep(), text, `${code.slice(0, 4)}-${code.slice(4)}`);
    } catch (error) {
      this.#log.warn({ server: accounts.name, ...problemOf(error), problem: this.#explain(error) }, "Sign-in failed");
      sendPage(
        response,
        400,
        language,
        SERVER.notSignedIn({ server: accounts.name }),
        sentences(`${this.#explain(error)}.`, SERVER.newLink()),
      );
    }
  }

  /** Gets the tokens and stores them as unconfirmed. Returns the code that the person must enter to activate them. */
  async #storeUnconfirmed(accounts: Accounts, attempt: Attempt, query: URLSearchParams): Promise<string> {
    const given = query.get("code");
    if (!given) {
      const reason = query.get("error_description") ?? query.get("error") ?? "no reason was given";
      throw new Error(`The sign-in was declined or failed at ${accounts.name}'s own page: ${reason}`);
    }
    const { finish } = await import("./oauth.ts");
    const flow = await finish(this.#clientOf(accounts), attempt.flow, given, query.get("iss") ?? undefined);
    const code = String(randomInt(10 ** DIGITS)).padStart(DIGITS, "0");
    const unconfirmed: Unconfirmed = { ...attempt, flow, code, tries: 0, expiresAt: Date.now() + STEP_MS };
    await accounts.vault.set(attempt.owner, slot("code", attempt.by), unconfirmed, unconfirmed.expiresAt);
    return code;
  }

  async #take(step: string, key: string | null): Promise<[Accounts, Attempt] | undefined> {
    for (const accounts of this.#servers()) {
      const attempt = key && (await accounts.vault.take<Attempt>(ANONYMOUS, slot(step, key)));
      if (attempt) return [accounts, attempt];
    }
    return undefined;
  }

  #find(server: string): Accounts {
    const accounts = this.#servers().find(({ name }) => name === server);
    if (accounts) return accounts;
    throw new ThreadlingError("sign-in", SERVER.noSignIn({ server }), SERVER.askAgain());
  }

  #clientOf({ url, settings }: Accounts): Client {
    return { serverUrl: url, settings, metadata: this.#metadata };
  }

  #explain(error: unknown): string {
    return clip(mask(explain(error), this.#secrets), 300).replace(/\.$/, "");
  }
}

const STYLE = "body{font:18px/1.5 system-ui;max-width:32em;margin:4em auto;padding:0 1em}code{font-size:2em}";

/** The address holds a one-time secret, and the page may show a code. */
const PRIVATE = { "cache-control": "no-store", "referrer-policy": "no-referrer" };

const escaped = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

function sendPage(
  response: ServerResponse,
  status: number,
  language: Language,
  heading: Text,
  body: Text,
  code?: string,
): void {
  const [title, text] = [language.say(heading), language.say(body)];
  response.writeHead(status, {
    ...PRIVATE,
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  });
  response.end(`<!doctype html>
<html lang="${escaped(language.tag)}"><meta name="viewport" content="width=device-width"><title>${escaped(title)}</title>
<style>${STYLE}</style>
<h1>${escaped(title)}</h1>${code ? `<p><code>${escaped(code)}</code></p>` : ""}<p>${escaped(text)}</p></html>`);
}
