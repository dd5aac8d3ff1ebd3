import { type ModelRequest, OVERFLOW } from "../agent/model.ts";
import { explain, ThreadlingError } from "../util/errors.ts";
import { LIMITS, MB, MINUTE, SECOND } from "../util/limits.ts";
import { clip, code, mask, oneLine, parseJson } from "../util/text.ts";
import { type Diagnosis, diagnose, LATER, unreachable } from "./diagnosis.ts";
import type { ModelSettings } from "./index.ts";
import { isObject } from "./json.ts";

/** The server answered with something other than a stream. */
export class Refused extends Error {
  readonly status: number;
  readonly body: string;
  readonly retryAfter: string | null;

  constructor(status: number, body: string, retryAfter: string | null = null) {
    super(`HTTP ${status}`);
    this.status = status;
    this.body = body;
    this.retryAfter = retryAfter;
  }
}

/** The stream did not come to a proper end. */
export class Interrupted extends Error {
  readonly reason: keyof typeof INTERRUPTIONS;

  constructor(reason: Interrupted["reason"]) {
    super(reason);
    this.reason = reason;
  }
}

export interface Failure {
  error: ThreadlingError;
  /** Whether the same request may work later. */
  retry?: boolean | "once";
  retryAfterMs?: number;
  /** The server's words for a request that it will not take in this form. Never shown. */
  refusal?: string;
}

const INTERRUPTIONS = {
  cut: ["The model's answer broke off.", LATER, true],
  stalled: ["The model stopped responding.", "Try again. If it keeps happening, check the load on its server.", "once"],
  "too-long": [`The model's answer passed the limit of ${LIMITS.modelStreamBytes / MB} MB.`, "Ask for less.", false],
  filtered: ["The provider's content filter stopped the answer.", "Put the request another way.", false],
} as const;

/** Puts whatever went wrong into plain words, and says whether another try could help. */
export function failureOf(thrown: unknown, request: ModelRequest, settings: ModelSettings): Failure {
  const cause = recognise(thrown);
  const fail = ([name, message, remedy, retry]: Diagnosis, detail = ""): Failure => {
    const quoted = clip(oneLine(mask(detail, secretsOf(settings))), 300);
    return {
      error: new ThreadlingError(name, quoted ? `${message} It said: ${code(quoted)}` : message, remedy),
      retry,
    };
  };
  if (cause instanceof Interrupted) {
    const [message, remedy, retry] = INTERRUPTIONS[cause.reason];
    return fail([`model-${cause.reason}`, message, remedy, retry]);
  }
  if (cause instanceof Refused) {
    const failure = fail(diagnose(cause, request, settings), messageIn(cause.body));
    const adaptable = [400, 422].includes(cause.status) && failure.error.code !== OVERFLOW;
    return { ...failure, retryAfterMs: delayOf(cause.retryAfter), refusal: adaptable ? cause.body : undefined };
  }
  if (cause instanceof TypeError && cause.cause) return fail(unreachable(cause.cause, settings));
  const remedy = "Check MODEL_ID, PROVIDER and the key. The provider auto needs an HF_TOKEN, which starts with hf_.";
  return fail(["model-settings", "The model client could not make the request.", remedy], explain(cause));
}

export function waitTooLong(error: ThreadlingError, ms: number): ThreadlingError {
  const minutes = Math.ceil(ms / MINUTE);
  const wait = minutes > 120 ? `${Math.round(minutes / 60)} hours` : `${minutes} minute${minutes > 1 ? "s" : ""}`;
  return new ThreadlingError(
    error.code,
    error.message,
    `The provider asks for a wait of about ${wait}. Try again then.`,
  );
}

/** Turns what the client and fetch throw in mid-stream into our own two kinds. */
function recognise(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  if (isObject(error.cause) && /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(`${error.cause.code}`)) {
    return new Interrupted("stalled");
  }
  if (error instanceof SyntaxError || error.message === "terminated") return new Interrupted("cut");
  if (!("httpResponse" in error) || !isObject(error.httpResponse)) return error;
  const { body } = error.httpResponse;
  const inner = isObject(body) && isObject(body.error) ? body.error : {};
  const status = Number(inner.code ?? inner.status ?? inner.http_status_code);
  const implied = inner.type === "invalid_request_error" ? 400 : 500;
  return new Refused(status >= 400 && status < 600 ? status : implied, JSON.stringify(body));
}

/** The sentence in an error body, whichever of the usual shapes it has. A web page has none. */
function messageIn(body: string): string {
  let found = parseJson(body) ?? (body.trimStart().startsWith("<") ? "" : body);
  while (isObject(found) || Array.isArray(found)) {
    found = isObject(found) ? (found.error ?? found.message ?? found.detail ?? found.msg) : found[0];
  }
  return typeof found === "string" ? found : "";
}

/** `Retry-After` holds seconds or a date. */
function delayOf(retryAfter: string | null): number | undefined {
  if (!retryAfter) return undefined;
  const ms = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * SECOND : Date.parse(retryAfter) - Date.now();
  return ms > 0 ? ms : undefined;
}

const secretsOf = ({ apiKey = "", endpointUrl }: ModelSettings): string[] => [
  apiKey,
  ...(endpointUrl ? new URL(endpointUrl).searchParams.values() : []),
];
