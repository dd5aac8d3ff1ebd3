import { randomUUID } from "node:crypto";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JsonObject } from "../../agent/model.ts";
import { SignInNeeded } from "../../agent/tool.ts";
import { explain } from "../../lib/errors.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import { clip, mask, oneLine } from "../../lib/text.ts";
import { unlessAborted, within } from "../../lib/time.ts";
import { type Caller, currentRequest, PendingRequests } from "./requests.ts";
import type { Attempt, Endpoint, HttpSession, Listener, RequestOptions, Session } from "./session.ts";
import { Interrupted, Refused, SessionExpired } from "./session.ts";
import type { ProcessTransport } from "./stdio.ts";

type AnyTransport = Transport &
  Partial<Pick<ProcessTransport, "ending" | "stderr">> & {
    protocolVersion?: string;
    terminateSession?(): Promise<void>;
  };

const CAUSE_CHARS = 500;
/** A server that fails may quote its key, whatever the variable's name. Paths and URLs stay readable. */
const MAY_BE_KEY = /^\w[\w+/=.-]{15,}$/;

/** One process or one HTTP session, whatever its transport and revision. A closed connection is never reopened. */
export class Connection {
  readonly id = randomUUID();
  /** False once it has ended, or the server has forgotten its session. */
  usable = true;
  /** The unfinished tasks that this connection started, by id, each with the time of its last poll here. */
  readonly tasks = new Map<string, number>();
  readonly #secrets: readonly string[];
  readonly #changed: Listener["changed"];
  readonly #requests = new PendingRequests();
  readonly #closed = new AbortController();
  #endpoint?: Endpoint;
  #transport?: AnyTransport;
  #session?: Session;
  #closing?: Promise<void>;

  constructor(secrets: readonly string[], changed: Listener["changed"]) {
    this.#secrets = secrets;
    this.#changed = changed;
  }

  get server(): Pick<Session, "capabilities" | "instructions" | "omitted"> {
    return this.#session ?? { capabilities: {} };
  }

  /** Its own access and refresh tokens, which the settings' secrets do not include. */
  get tokens(): readonly string[] {
    return (this.#endpoint?.type !== "stdio" && this.#endpoint?.bearer?.secrets) || [];
  }

  get secrets(): readonly string[] {
    return [...this.#secrets, ...this.tokens];
  }

  /** Closing the connection could end a server's task. A task that is no longer polled here has finished elsewhere. */
  get holdsTask(): boolean {
    return this.usable && [...this.tasks.values()].some((at) => Date.now() - at < LIMITS.idleServerMs);
  }

  get httpSession(): HttpSession | undefined {
    const { sessionId: id, protocolVersion: revision } = this.#transport ?? {};
    return id ? { id, revision } : undefined;
  }

  /** Opens a second connection, with the same credentials, to an existing HTTP session. The caller closes it. */
  async join(session: HttpSession, signal: AbortSignal): Promise<Connection | undefined> {
    if (this.#endpoint?.type !== "http" || session.id === this.httpSession?.id) return undefined;
    const joined = new Connection(this.#secrets, () => {});
    await joined.open({ ...this.#endpoint, session }, signal);
    return joined;
  }

  async open(endpoint: Endpoint, signal: AbortSignal): Promise<void> {
    this.#endpoint = endpoint;
    const listener: Listener = {
      elicit: (params) => this.#requests.ask(params),
      changed: this.#changed,
      closed: () => {
        this.usable = false;
      },
    };
    const attempt: Attempt = async (transport, handshake) => {
      await this.#transport?.close();
      if (this.#closing) throw new Error("The connection was closed.");
      this.#transport = transport;
      return handshake(transport, listener);
    };
    // Each transport's code and SDK are loaded only once a server needs them.
    const connecting =
      endpoint.type === "stdio"
        ? import("./stdio.ts").then(({ connect }) => connect(endpoint, attempt))
        : endpoint.type === "openapi"
          ? import("../openapi/index.ts").then(({ connect }) => connect(endpoint, signal, this.#closed.signal))
          : import("./http.ts").then(({ connect }) => connect(endpoint, attempt, this.#closed.signal));
    this.#session = await unlessAborted(signal, connecting).catch((error: unknown) => {
      throw error instanceof SignInNeeded ? error : new Refused(this.#describe(error));
    });
  }

  /** Rejects with `Refused`, `SignInNeeded` or `Interrupted`, with secrets masked in the message. */
  async request(
    method: string,
    params: JsonObject,
    { caller, ...options }: RequestOptions & { caller?: Caller },
  ): Promise<JsonObject> {
    const session = this.#session;
    if (options.signal.aborted) throw new Refused(explain(options.signal.reason));
    if (!session || !this.usable) throw new SessionExpired(this.#describe("The connection has ended."));
    const pending = this.#requests.begin(caller, method === "tasks/result" ? String(params.taskId) : undefined);
    const { signal } = pending.control;
    const abort = (): void => pending.control.abort(options.signal.reason);
    options.signal.addEventListener("abort", abort);
    const onresumptiontoken = (): void => {
      pending.resumable = true;
    };
    const send = (): Promise<JsonObject> => session.request(method, params, { ...options, signal, onresumptiontoken });
    let failure: Error | undefined;
    try {
      // AsyncLocalStorage slows every promise in the process, so it is used only if questions can be traced.
      return await unlessAborted(signal, session.tracesQuestions ? currentRequest.run(pending, send) : send());
    } catch (error) {
      failure = this.#classify(signal.aborted ? new Error(explain(signal.reason)) : error);
      throw failure;
    } finally {
      options.signal.removeEventListener("abort", abort);
      this.#requests.end(pending, !(failure instanceof Interrupted));
      if (!this.usable && this.#requests.size === 0) void this.close();
    }
  }

  close(): Promise<void> {
    this.usable = false;
    // Ending the session would drop its tasks, which must outlive this process.
    const isNeeded = this.tasks.size > 0 || (this.#endpoint?.type === "http" && this.#endpoint.session);
    const endSession = async (): Promise<void> =>
      isNeeded ? undefined : this.#transport?.terminateSession?.().catch(() => {});
    this.#closing ??= within(SECOND, endSession())
      .then(() => this.#transport?.close())
      .finally(() => this.#closed.abort());
    return this.#closing;
  }

  #classify(error: unknown): Error {
    if (error instanceof SignInNeeded) return error;
    if (!(error instanceof Refused)) return new Interrupted(this.#describe(error));
    if (!(error instanceof SessionExpired)) return new Refused(this.#tidy(error.message), error.code, error.data);
    // Not closed yet: the other open requests must get their own refusals, so that they can be retried too.
    this.usable = false;
    return new SessionExpired(this.#tidy(error.message));
  }

  #tidy(text: string): string {
    return clip(mask(text, this.secrets), 4000);
  }

  #describe(error: unknown): string {
    const { ending, stderr = "" } = this.#transport ?? {};
    const given = Object.values(
      (this.#endpoint?.type === "stdio" ? this.#endpoint.env : this.#endpoint?.headers) ?? {},
    );
    const keys = given.filter((value) => MAY_BE_KEY.test(value));
    const cause = clip(oneLine(this.#tidy(mask(ending ?? explain(error), [...this.secrets, ...keys]))), CAUSE_CHARS);
    if (this.#session && !ending) return cause;
    // A stack trace would push the message out.
    const words = oneLine(mask(stderr, [...this.secrets, ...keys]).replace(/^[ \t]+at .*$/gm, "")).slice(-CAUSE_CHARS);
    return words ? `${cause} Its last words: ${words.toWellFormed()}` : cause;
  }
}
