import { isObject } from "../agent/json.ts";
import { type ModelRequest, Outage, OVERFLOW, PICTURES_REFUSED } from "../agent/model.ts";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { HOUR, LIMITS, MB, MINUTE, SECOND } from "../lib/limits.ts";
import { networkRemedy, proxyRefusal } from "../lib/network.ts";
import { clip, code, mask, oneLine, parseJson } from "../lib/text.ts";
import type { ModelSettings } from "./settings.ts";

export const MAX_CALLS = 10_000;
/** No more of an error is read. */
export const ERROR_BODY_BYTES = 64 * 1024;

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
  readonly diagnosis: Diagnosis;

  constructor(reason: keyof typeof INTERRUPTIONS) {
    super(reason);
    this.diagnosis = [reason === "overflow" ? OVERFLOW : `model-${reason}`, ...INTERRUPTIONS[reason]];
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

type Diagnosis = [code: string, message: string, remedy: string, retry?: Failure["retry"]];

const LATER = "Try again in a moment.";
const SHORTEN = "Start a new thread or history, or set contextTokens to the model's real context size.";
const OUTAGES = /^model-(cut|stalled|credit|rate-limit|unavailable|unreachable)$/;

/** What a remedy calls a setting: the key of a named model, or else the bot's variable and the library's option. */
const setting = ({ name }: ModelSettings, key: string, variable: string): string =>
  name ? code(`models.${name}.${key}`) : `${variable} (or "${key === "id" ? "model" : key}")`;

const INTERRUPTIONS = {
  cut: ["The model's answer broke off.", LATER, true],
  stalled: [
    "The model stopped responding.",
    "Try again. If it is only slow, give it a longer `timeoutSeconds`.",
    "once",
  ],
  "too-long": [`The model's answer passed the limit of ${LIMITS.modelStreamBytes / MB} MB.`, "Ask for less.", false],
  "too-many-calls": [`The model made more than ${MAX_CALLS} tool calls at once.`, "Ask for less.", false],
  "too-complex": ["The model's server sent JSON that is too deep or has too many values.", LATER, "once"],
  overflow: ["The conversation left the model no room for its answer.", SHORTEN, false],
  filtered: ["The provider's content filter stopped the answer.", "Put the request another way.", false],
} as const;

/** Puts whatever went wrong into plain words, and says whether another try could help. */
export function failureOf(thrown: unknown, request: ModelRequest, settings: ModelSettings): Failure {
  const cause = recognise(thrown);
  const fail = ([name, message, remedy, retry]: Diagnosis, detail = ""): Failure => {
    const said = clip(oneLine(mask(detail, secretsOf(settings))), 300);
    const Kind = OUTAGES.test(name) ? Outage : ThreadlingError;
    return { error: new Kind(name, said ? `${message} It said: ${code(said)}` : message, remedy), retry };
  };
  if (cause instanceof Interrupted) return fail(cause.diagnosis);
  if (cause instanceof Refused) {
    const failure = fail(diagnose(cause, request, settings), messageIn(cause.body));
    const adaptable = [400, 422].includes(cause.status) && failure.error.code !== OVERFLOW && !failure.retry;
    const retryAfterMs = delayOf(cause.retryAfter) ?? delayIn(cause.body);
    return { ...failure, retryAfterMs, refusal: adaptable ? cause.body : undefined };
  }
  if (cause instanceof TypeError && cause.cause) return fail(unreachable(cause.cause, settings));
  const remedy = `Check ${setting(settings, "id", "MODEL_ID")}, the provider and the key. The provider auto needs an hf_ token.`;
  return fail(["model-settings", "The model client could not make the request.", remedy], explain(cause));
}

export function waitTooLong(error: ThreadlingError, ms: number): ThreadlingError {
  const minutes = Math.ceil(ms / MINUTE);
  const wait = minutes > 120 ? `${Math.round(minutes / 60)} hours` : `${minutes} minute${minutes > 1 ? "s" : ""}`;
  const remedy = `The provider asks for a wait of about ${wait}. Try again then.`;
  return new Outage(error.code, error.message, remedy);
}

/** Turns what is thrown in mid-stream into `Interrupted`. */
function recognise(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  if (isObject(error.cause) && /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(`${error.cause.code}`)) {
    return new Interrupted("stalled");
  }
  if (error instanceof SyntaxError || error.message === "terminated") return new Interrupted("cut");
  return error;
}

/** An error that came in a stream, after a good HTTP status. */
export function refusalIn(error: unknown): Refused {
  const { code, status, status_code, http_status_code, type } = Object(error);
  const given = [code, status, status_code, http_status_code].map(Number).find((one) => one >= 400 && one < 600);
  const implied = /rate_limit/.test(`${type} ${code}`)
    ? 429
    : /invalid_(request|prompt)/.test(`${type} ${code}`)
      ? 400
      : 500;
  return new Refused(given ?? implied, JSON.stringify({ error }).slice(0, ERROR_BODY_BYTES));
}

/** The sentence in an error body, whichever of the usual shapes it has. A web page has none. */
function messageIn(body: string, depth = 0): string {
  let found =
    parseJson(body.slice(depth && Math.max(0, body.indexOf("{")))) ?? (body.trimStart().startsWith("<") ? "" : body);
  while (isObject(found) || Array.isArray(found)) {
    // OpenRouter's own message says nothing, and has the provider's beside it.
    found = isObject(found)
      ? (Object(found.metadata).raw ?? found.error ?? found.message ?? found.detail ?? found.msg)
      : found[0];
  }
  if (typeof found !== "string") return "";
  // Each server on the way may have put the one before it in a string.
  return (depth < 5 && found !== body && messageIn(found, depth + 1)) || found;
}

/** `Retry-After` holds seconds or a date. */
function delayOf(retryAfter: string | null): number | undefined {
  if (!retryAfter) return undefined;
  const ms = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * SECOND : Date.parse(retryAfter) - Date.now();
  return ms > 0 ? ms : undefined;
}

const UNITS: Record<string, number> = { ms: 1, milli: 1, s: SECOND, m: MINUTE, h: HOUR };

/** A wait in an error's body: Gemini's `retryDelay`, OpenAI's and Groq's "try again in 1m2.5s", Azure's "retry after 6 seconds". */
function delayIn(body: string): number | undefined {
  const [, wait] =
    /(?:"retryDelay\W{1,9}|(?:try again|retry) (?:in|after) )((?:\d[\d.]{0,20} ?(?:ms|[hms])[a-z]{0,11},? ?(?:and )?){1,3})/i.exec(
      body,
    ) ?? [];
  const parts = [...(wait ?? "").toLowerCase().matchAll(/([\d.]+) ?(ms|milli|[hms])/g)];
  return parts.reduce((ms, [, amount, unit = ""]) => ms + Number(amount) * (UNITS[unit] ?? 0), 0) || undefined;
}

const secretsOf = ({ apiKey = "", endpointUrl, headers = {} }: ModelSettings): string[] => [
  apiKey,
  ...Object.values(headers).flatMap((value) => [value, value.replace(/^\w+ /, "")]),
  ...(endpointUrl ? new URL(endpointUrl).searchParams.values() : []),
];

const TOO_LONG = new RegExp(
  [
    "context_length_exceeded|exceed_context_size|maximum (context|model|prompt) length|exceeds? the configured limit",
    "exceeds? (the )?(available |model's |maximum )*context|greater than the context length|context (length|size) (has been )?exceeded",
    "(prompt|input) (is )?too long|too_many_prompt_tokens|messages is too long|exceeded max context|exceeds the maximum number of tokens|reduce the length of the messages",
    "input validation error.{0,200}tokens.{0,200}must be (<=|\\\\u003c=)|input validation error.{0,200}must have less than",
  ].join("|"),
  "i",
);
const NO_CREDIT =
  /insufficient.(quota|balance|credits)|credit balance|billing.(error|hard.limit)|all available credits|spending limit|key limit exceeded|API usage limits/i;
/** Gemini's quota for a day, which no retry outlasts. */
const DAILY_QUOTA = /"quotaId\W{1,9}\w*PerDay/;
const BAD_KEY = /(invalid|incorrect|valid) api.?key|api.?key (is )?(not valid|invalid)/i;
const NO_MODEL = /model_not_(found|supported)|(unknown|invalid) model|model\b.{0,200}(not found|does not exist)/i;
const NO_VISION = /image|vision|multi-?modal|content.{0,20}must be a string/i;
const NO_TOOLS =
  /--jinja|enable-auto-tool-choice|(not|n't|that) support (tool|function)|(tools|tool use|(tool|function).call(s|ing))\W{1,3}(is |are )?(not |un)supported/i;

/** Why a server did not take a request, from its status and its words. */
function diagnose({ status, body }: Refused, request: ModelRequest, settings: ModelSettings): Diagnosis {
  const model = code(request.model);
  const hasImages = request.messages.some((message) => message.role === "user" && message.images?.length);
  const endpoint = setting(settings, "endpointUrl", "ENDPOINT_URL");
  const noPictures: Diagnosis = [
    PICTURES_REFUSED,
    `The model ${model} could not read a picture.`,
    'Use a model with vision, or set "vision" to false in agent.json.',
  ];
  const unavailable: Diagnosis = ["model-unavailable", `The model's server has a fault (HTTP ${status}).`, LATER, true];
  // Groq fails a call that does not fit its tool. First, since it quotes the call, which may hold any of the words below.
  if (/tool_use_failed/.test(body)) return ["model-bad-call", "The model kept making invalid tool calls.", LATER, true];
  if (status === 402 || NO_CREDIT.test(body)) {
    return ["model-credit", "The model provider's account is out of credit.", "Add credit, or use another model."];
  }
  if (status === 429 && DAILY_QUOTA.test(body)) {
    return ["model-credit", "The model's quota for today is used up.", "Try again tomorrow, or use another model."];
  }
  // One request that exceeds the limit for a minute fails however long it waits.
  if (status === 429 && /request too large/i.test(body)) {
    const remedy = "Lower `contextTokens` or `maxOutputTokens`, or have the provider raise the limit.";
    return [OVERFLOW, "The request is larger than the account's limit of tokens a minute.", remedy];
  }
  if (status === 429) return ["model-rate-limit", "The model provider is limiting requests.", LATER, true];
  if ((status === 413 && !hasImages) || TOO_LONG.test(body)) {
    return [OVERFLOW, "The conversation is too long for the model.", SHORTEN];
  }
  if (status === 401 || status === 403 || BAD_KEY.test(body)) {
    const remedy = settings.name
      ? `Check ${setting(settings, "apiKey", "API_KEY")}, or the key that it takes from the top level, and that it may use this model.`
      : settings.endpointUrl
        ? "Check API_KEY (HF_TOKEN for a Hugging Face host) or the option apiKey, and that it may use this model."
        : "Check that HF_TOKEN, API_KEY or the option apiKey may call Inference Providers, or is the provider's own key.";
    return ["model-key", `The model provider refused the key (HTTP ${status}).`, remedy];
  }
  // A busy server may name its model, and many a name has "vision" in it.
  if (status === 503 || status === 529) return unavailable;
  // Reached once the way round has failed too: some models take no effort "none".
  if (status === 400 && (settings.api ?? "chat") === "chat" && /reasoning_effort|v1\/responses/.test(body)) {
    const remedy = 'For an OpenAI model, name it under "models" with "api": "responses". Otherwise check its "body".';
    return ["model-refused", `The model ${model} does not take this request through Chat Completions.`, remedy];
  }
  if (hasImages && NO_VISION.test(body)) return noPictures;
  if (NO_TOOLS.test(body)) {
    const remedy = "Use a model that can. llama.cpp needs --jinja, and vLLM needs --enable-auto-tool-choice.";
    return ["model-tools", `The model ${model} cannot call tools.`, remedy];
  }
  if (status === 404 || NO_MODEL.test(body)) {
    const remedy = `Check ${setting(settings, "id", "MODEL_ID")} and ${settings.endpointUrl ? endpoint : setting(settings, "provider", "PROVIDER")}.`;
    return ["model-not-found", `The model ${model} was not found.`, remedy];
  }
  if (status >= 500 || status === 408) return unavailable;
  if (status < 400 || status === 405) {
    const remedy = `Check that ${endpoint} is the base of its API, with no redirect. Most end in /v1.`;
    return ["model-endpoint", "The model's server did not answer with a chat stream.", remedy];
  }
  // A refusal need not name its cause, and a picture would bring it back with every later request.
  if (hasImages) return noPictures;
  const remedy = "Try a new thread or history. If that fails too, check the settings (`threadling doctor`).";
  return ["model-refused", `The model's server refused the request (HTTP ${status}).`, remedy];
}

function unreachable(cause: unknown, settings: ModelSettings): Diagnosis {
  const { endpointUrl } = settings;
  const reason = isObject(cause) && typeof cause.code === "string" ? cause.code : explain(cause);
  const server = endpointUrl ? `The model's server at ${code(new URL(endpointUrl).host)}` : "The model provider";
  const status = proxyRefusal(cause);
  if (status) {
    const remedy =
      status === "407"
        ? "Write the proxy's address as http://USER:PASSWORD@HOST:PORT, percent-encoded."
        : "Check that the proxy allows that host and can reach it, or list the host in NO_PROXY.";
    return ["model-unreachable", `${server} could not be reached: the proxy answered HTTP ${status}.`, remedy, true];
  }
  const what = reason === "ECONNREFUSED" ? "refused the connection" : `could not be reached (${reason})`;
  const check = `Check that it is running, and that ${setting(settings, "endpointUrl", "ENDPOINT_URL")} is right.`;
  const remedy = networkRemedy(reason) ?? (endpointUrl ? check : "Check the network.");
  return ["model-unreachable", `${server} ${what}.`, remedy, true];
}
