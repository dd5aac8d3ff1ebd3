import { isObject } from "../agent/json.ts";
import { type ModelRequest, Outage, OVERFLOW, PICTURES_REFUSED } from "../agent/model.ts";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { sentences, type Text } from "../lib/language.ts";
import { HOUR, LIMITS, MB, MINUTE, SECOND } from "../lib/limits.ts";
import { networkRemedy, proxyRefusal } from "../lib/network.ts";
import { clip, code, mask, oneLine, parseJson } from "../lib/text.ts";
import { inUnit } from "../lib/time.ts";
import { Breakdown } from "./breakdown.ts";
import { MODEL } from "./phrases.ts";
import type { ModelSettings } from "./settings.ts";

export const MAX_CALLS = 10_000;
/** The most that is read of an error's body. */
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
  /** The body of a refusal that a changed request might avoid. See `quirks.ts`. Never shown. */
  refusal?: string;
}

type Diagnosis = [code: string, message: Text, remedy: Text, retry?: Failure["retry"]];

const LATER = MODEL.later();
const NEW_THREAD = MODEL.newThread();
const SHORTEN = MODEL.shorten();
const OUTAGES = /^model-(cut|stalled|credit|rate-limit|unavailable|unreachable)$/;
const BAD_SETTINGS = /^model-(key|not-found|endpoint|tools|settings)$/;

/** How a remedy names a setting: by its key under `models`, or else by its environment variable and library option. */
const setting = ({ name }: ModelSettings, key: string, variable: string): Text =>
  name ? code(`models.${name}.${key}`) : MODEL.variableOrOption({ variable, option: key === "id" ? "model" : key });

const INTERRUPTIONS = {
  cut: [MODEL.cut(), LATER, true],
  stalled: [MODEL.stalled(), MODEL.allowMoreTime(), "once"],
  "too-long": [MODEL.tooLong({ megabytes: LIMITS.modelStreamBytes / MB }), MODEL.askForLess(), false],
  "too-many-calls": [MODEL.tooManyCalls({ count: MAX_CALLS }), MODEL.askForLess(), false],
  "too-complex": [MODEL.tooComplex(), LATER, "once"],
  overflow: [MODEL.noRoom(), SHORTEN, false],
  filtered: [MODEL.filtered(), MODEL.rephrase(), false],
} as const;

/** Puts whatever went wrong into plain words, and says whether another try could help. */
export function failureOf(thrown: unknown, request: ModelRequest, settings: ModelSettings): Failure {
  const cause = recognise(thrown);
  const fail = ([name, message, remedy, retry]: Diagnosis, detail = ""): Failure => {
    const said = quoteServer(detail, settings, 300);
    const Kind = OUTAGES.test(name) ? Outage : ThreadlingError;
    const words = sentences(message, said && MODEL.itSaid({ words: code(said) }));
    return { error: new Kind(name, words, remedy, { cause: breakdownOf([name, message, remedy]) }), retry };
  };
  if (cause instanceof Interrupted) return fail(cause.diagnosis);
  if (cause instanceof Refused) {
    const failure = fail(diagnose(cause, request, settings), messageIn(cause.body));
    const adaptable = [400, 422].includes(cause.status) && failure.error.code !== OVERFLOW && !failure.retry;
    const retryAfterMs = delayOf(cause.retryAfter) ?? delayIn(cause.body);
    return { ...failure, retryAfterMs, refusal: adaptable ? cause.body : undefined };
  }
  if (cause instanceof TypeError && cause.cause) return fail(unreachable(cause.cause, settings));
  const remedy = MODEL.checkClient({ model: setting(settings, "id", "MODEL_ID") });
  return fail(["model-settings", MODEL.noRequest(), remedy], explain(cause));
}

function breakdownOf([name, message, remedy]: Diagnosis): Breakdown | undefined {
  const [isOutage, isRefusal] = [OUTAGES.test(name), name === "model-refused"];
  if (!isOutage && !isRefusal && !BAD_SETTINGS.test(name)) return undefined;
  // Advice to the person who asked is no remedy for an admin.
  const forAdmin = remedy === LATER || remedy === NEW_THREAD ? "" : String(remedy);
  return new Breakdown(String(message), forAdmin, { isOutage, isCertain: !isRefusal });
}

export function waitTooLong(error: ThreadlingError, ms: number): ThreadlingError {
  const minutes = Math.ceil(ms / MINUTE);
  const wait = minutes > 120 ? inUnit(Math.round(minutes / 60), "hour") : inUnit(minutes, "minute");
  const remedy = MODEL.waitAbout({ time: wait });
  return new Outage(error.code, error.texts.message, remedy, { cause: error.cause });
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
  // Each proxy may have wrapped the previous server's JSON error in a string.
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

/** The start of a server's error text. Secrets are masked first, since masking would miss a key that is cut in two. */
export const quoteServer = (text: string, settings: ModelSettings, chars = 200): string =>
  clip(oneLine(mask(text, secretsOf(settings))), chars);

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
  const noPictures: Diagnosis = [PICTURES_REFUSED, MODEL.noPictures({ model }), MODEL.useVision()];
  const unavailable: Diagnosis = ["model-unavailable", MODEL.unavailable({ status }), LATER, true];
  // Groq rejects a call that does not fit its tool. Test this first: the body quotes the call, which may match a
  // pattern below.
  if (/tool_use_failed/.test(body)) return ["model-bad-call", MODEL.badCalls(), LATER, true];
  if (status === 402 || NO_CREDIT.test(body)) return ["model-credit", MODEL.noCredit(), MODEL.addCredit()];
  if (status === 429 && DAILY_QUOTA.test(body)) return ["model-credit", MODEL.noQuota(), MODEL.tomorrow()];
  // One request that exceeds the limit for a minute fails however long it waits.
  if (status === 429 && /request too large/i.test(body)) {
    return [OVERFLOW, MODEL.overMinuteLimit(), MODEL.lowerTokens()];
  }
  if (status === 429) return ["model-rate-limit", MODEL.rateLimit(), LATER, true];
  if ((status === 413 && !hasImages) || TOO_LONG.test(body)) return [OVERFLOW, MODEL.overflow(), SHORTEN];
  if (status === 401 || status === 403 || BAD_KEY.test(body)) {
    const remedy = settings.name
      ? MODEL.checkNamedKey({ key: setting(settings, "apiKey", "API_KEY") })
      : settings.endpointUrl
        ? MODEL.checkEndpointKey()
        : MODEL.checkProviderKey();
    return ["model-key", MODEL.badKey({ status }), remedy];
  }
  // Test this before `NO_VISION`: a busy server may name its model, and many model names contain "vision".
  if (status === 503 || status === 529) return unavailable;
  // Reached only after the quirk `no-effort` has failed too, since some models refuse the effort "none".
  if (status === 400 && (settings.api ?? "chat") === "chat" && /reasoning_effort|v1\/responses/.test(body)) {
    return ["model-refused", MODEL.wrongApi({ model }), MODEL.useResponses()];
  }
  if (hasImages && NO_VISION.test(body)) return noPictures;
  if (NO_TOOLS.test(body)) return ["model-tools", MODEL.noTools({ model }), MODEL.useTools()];
  if (status === 404 || NO_MODEL.test(body)) {
    const server = settings.endpointUrl ? endpoint : setting(settings, "provider", "PROVIDER");
    const remedy = MODEL.checkModel({ model: setting(settings, "id", "MODEL_ID"), server });
    return ["model-not-found", MODEL.notFound({ model }), remedy];
  }
  if (status >= 500 || status === 408) return unavailable;
  if (status < 400 || status === 405) return ["model-endpoint", MODEL.noStream(), MODEL.checkBase({ endpoint })];
  // An unexplained refusal is blamed on the pictures, since a bad picture would fail every later request too.
  if (hasImages) return noPictures;
  return ["model-refused", MODEL.refused({ status }), NEW_THREAD];
}

function unreachable(cause: unknown, settings: ModelSettings): Diagnosis {
  const { endpointUrl } = settings;
  const reason = isObject(cause) && typeof cause.code === "string" ? cause.code : explain(cause);
  const server = endpointUrl ? MODEL.serverAt({ host: code(new URL(endpointUrl).host) }) : MODEL.provider();
  const status = proxyRefusal(cause);
  if (status) {
    const remedy = status === "407" ? MODEL.proxyPassword() : MODEL.checkProxy();
    return ["model-unreachable", MODEL.proxyRefused({ server, status }), remedy, true];
  }
  const what = reason === "ECONNREFUSED" ? MODEL.connectionRefused({ server }) : MODEL.unreachable({ server, reason });
  const check = MODEL.checkRunning({ endpoint: setting(settings, "endpointUrl", "ENDPOINT_URL") });
  const remedy = networkRemedy(reason) ?? (endpointUrl ? check : MODEL.checkNetwork());
  return ["model-unreachable", what, remedy, true];
}
