import { randomUUID } from "node:crypto";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JsonObject } from "../../agent/model.ts";
import { SignInNeeded } from "../../agent/toolbox.ts";
import { explain } from "../../util/errors.ts";
import { SECOND } from "../../util/limits.ts";
import { clip, mask, oneLine } from "../../util/text.ts";
import { unlessAborted, within } from "../../util/time.ts";
import { dial } from "./dial.ts";
import { type Audience, currentExchange, Exchanges } from "./exchange.ts";
import type { ProcessTransport } from "./process.ts";
import { type Endpoint, type Listener, Refused, type RequestOptions, type Session, SessionExpired } from "./session.ts";

type Wire = Transport & Partial<Pick<ProcessTransport, "ending" | "stderr">> & { terminateSession?(): Promise<void> };

/** A request was sent and then cut off, so it may or may not have had its effect. */
export class Interrupted extends Error {}

const LAST_WORDS_CHARS = 500;

/** One process or one HTTP session, whatever its transport and revision. It is not reopened. */
export class Connection {
  readonly id = randomUUID();
  /** False once it has ended, or the server has forgotten its session. */
  usable = true;
  readonly #secrets: readonly string[];
  readonly #changed: Listener["changed"];
  readonly #exchanges = new Exchanges();
  #endpoint?: Endpoint;
  #wire?: Wire;
  #session?: Session;
  #closing?: Promise<void>;

  constructor(secrets: readonly string[], changed: Listener["changed"]) {
    this.#secrets = secrets;
    this.#changed = changed;
  }

  get server(): Pick<Session, "capabilities" | "instructions"> {
    return this.#session ?? { capabilities: {} };
  }

  get secrets(): readonly string[] {
    const tokens = this.#endpoint?.type === "stdio" ? undefined : this.#endpoint?.bearer?.secrets;
    return [...this.#secrets, ...(tokens ?? [])];
  }

  async open(endpoint: Endpoint, signal: AbortSignal): Promise<void> {
    this.#endpoint = endpoint;
    const listener: Listener = {
      elicit: (params) => this.#exchanges.ask(params),
      changed: this.#changed,
      closed: () => {
        this.usable = false;
      },
    };
    const dialling = dial(endpoint, async (transport, handshake) => {
      await this.#wire?.close();
      if (this.#closing) throw new Error("The connection was closed.");
      this.#wire = transport;
      return handshake(transport, listener);
    });
    this.#session = await unlessAborted(signal, dialling).catch((error: unknown) => {
      throw error instanceof SignInNeeded ? error : new Refused(this.#describe(error));
    });
  }

  /** Rejects with `Refused`, `SignInNeeded` or `Interrupted`, in words that are masked. */
  async request(
    method: string,
    params: JsonObject,
    { audience, ...options }: RequestOptions & { audience?: Audience },
  ): Promise<JsonObject> {
    const session = this.#session;
    if (options.signal.aborted) throw new Refused(explain(options.signal.reason));
    if (!session || !this.usable) throw new SessionExpired(this.#describe("The connection has ended."));
    const exchange = this.#exchanges.begin(audience);
    const { signal } = exchange.control;
    const abort = (): void => exchange.control.abort(options.signal.reason);
    options.signal.addEventListener("abort", abort);
    const onresumptiontoken = (): void => {
      exchange.resumable = true;
    };
    const send = (): Promise<JsonObject> => session.request(method, params, { ...options, signal, onresumptiontoken });
    let failure: Error | undefined;
    try {
      // Tracking the context slows every promise in the process, so it is done only where it tells something.
      return await unlessAborted(signal, session.tracesQuestions ? currentExchange.run(exchange, send) : send());
    } catch (error) {
      failure = this.#classify(signal.aborted ? new Error(explain(signal.reason)) : error);
      throw failure;
    } finally {
      options.signal.removeEventListener("abort", abort);
      this.#exchanges.end(exchange, !(failure instanceof Interrupted));
      if (!this.usable && this.#exchanges.size === 0) void this.close();
    }
  }

  close(): Promise<void> {
    this.usable = false;
    const signOff = async (): Promise<void> => this.#wire?.terminateSession?.().catch(() => {});
    this.#closing ??= within(SECOND, signOff()).then(() => this.#wire?.close());
    return this.#closing;
  }

  #classify(error: unknown): Error {
    if (error instanceof SignInNeeded) return error;
    if (!(error instanceof Refused)) return new Interrupted(this.#describe(error));
    if (!(error instanceof SessionExpired)) return new Refused(this.#tidy(error.message), error.code, error.data);
    // Other requests are left to get their own refusals, so that they too can be sent again.
    this.usable = false;
    return new SessionExpired(this.#tidy(error.message));
  }

  #tidy(text: string): string {
    return clip(mask(text, this.secrets), 4000);
  }

  #describe(error: unknown): string {
    const { ending, stderr = "" } = this.#wire ?? {};
    const cause = clip(oneLine(this.#tidy(ending ?? explain(error))), LAST_WORDS_CHARS);
    if (this.#session && !ending) return cause;
    // A stack trace would push the message out.
    const words = oneLine(mask(stderr, this.secrets).replace(/^[ \t]+at .*$/gm, "")).slice(-LAST_WORDS_CHARS);
    return words ? `${cause} Its last words: ${words.toWellFormed()}` : cause;
  }
}
