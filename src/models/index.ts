// Builds a `Model` on one of the three APIs (wires), with retries, prices, and the quirks learned from its server.
import { setTimeout as sleep } from "node:timers/promises";
import { isExitCall } from "../agent/exits.ts";
import {
  type JsonObject,
  type Model,
  type ModelConfig,
  type ModelEvent,
  type ModelRequest,
  Outage,
  type Reply,
  sumOf,
  Unusable,
  type Usage,
} from "../agent/model.ts";
import { MINUTE, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
import { fetchPatiently } from "../lib/network.ts";
import { noticingCuts } from "./cuts.ts";
import { type Failure, failureOf, waitTooLong } from "./failure.ts";
import { withoutTools } from "./no-calls.ts";
import { withAcceptedNames } from "./parameters.ts";
import { mayCut, providerOf } from "./presets.ts";
import { adapt, isLasting, type Quirk, type Quirks } from "./quirks.ts";
import { originOf, withOrigin, withOwnReasoning } from "./replay.ts";
import { ReplyReader } from "./reply.ts";
import { type Catalog, type ModelSettings, modelNamed } from "./settings.ts";
import { streamPieces, type TransportOptions } from "./transport.ts";
import type { Wire } from "./wire.ts";

export interface ModelOptions extends TransportOptions {
  retries: number;
  /** Before the first retry. It doubles with each further one. */
  backoffMs: number;
  longestWaitMs: number;
  /** With a fallback: no retry of an outage begins later than this after the first try. */
  handOverMs: number;
  /** With a fallback: how long the model is skipped after an outage. */
  skipMs: number;
}

/** What Anthropic and OpenAI charge for a write to the cache, as a multiple of the input price. */
const CACHE_WRITE_FACTOR = 1.25;

/** Each library is loaded only when a model needs it. */
const WIRES = {
  chat: () => import("./wires/chat.ts"),
  anthropic: () => import("./wires/anthropic.ts"),
  responses: () => import("./wires/responses.ts"),
};

function defaultsFor({ timeoutSeconds, api = "chat" }: ModelSettings): ModelOptions {
  // A local server sends nothing while it reads a long prompt.
  const firstOutputMs = timeoutSeconds ? timeoutSeconds * SECOND : 5 * MINUTE;
  return {
    retries: 4,
    backoffMs: SECOND / 2,
    longestWaitMs: MINUTE,
    handOverMs: 2 * SECOND,
    skipMs: MINUTE,
    firstOutputMs,
    // The other two APIs also fall silent in mid-reply, over hidden reasoning or a long argument.
    stallMs: timeoutSeconds || api !== "chat" ? firstOutputMs : 2 * MINUTE,
    fetch: (url, init) => fetchPatiently(url, init, firstOutputMs),
  };
}

/** Gives the model with a name or an id, by default the agent's own, and its fallbacks. */
export type Models = (name?: string) => ModelConfig;

export function createModels(catalog: Catalog, log: Log, make = createModel): Models {
  const made = new Map<string, Model>();
  function configOf(settings: ModelSettings, visionByDefault: boolean): ModelConfig {
    const { id, name = id, vision = visionByDefault, contextTokens = catalog.contextTokens, fallback } = settings;
    const model = made.get(name) ?? (mayCut(settings) ? noticingCuts(make(settings, log), log) : make(settings, log));
    made.set(name, model);
    const next = fallback === undefined ? undefined : configOf(modelNamed(catalog, fallback), false);
    return { model, modelId: id, ...providerOf(settings), vision, contextTokens, fallback: next };
  }
  return (name) => configOf(name === undefined ? catalog.model : modelNamed(catalog, name), catalog.vision);
}

export function createModel(settings: ModelSettings, log: Log, overrides: Partial<ModelOptions> = {}): Model {
  const options = { ...defaultsFor(settings), ...overrides };
  const learned = new Map<string, Quirks>();
  let down: { error: Outage; until: number } | undefined;

  async function* stream(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent, Reply> {
    if (down && performance.now() < down.until) throw down.error;
    try {
      const { request: accepted, restore } = withAcceptedNames(request);
      const reply = yield* withChoiceObeyed(accepted, signal);
      return { ...reply, calls: reply.calls.map(restore) };
    } catch (error) {
      if (settings.fallback && error instanceof Outage) down = { error, until: performance.now() + options.skipMs };
      throw error;
    }
  }

  /**
   * If a model ignores `toolChoice: "none"`, this request and all later ones with that choice are sent without tools.
   */
  async function* withChoiceObeyed(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent, Reply> {
    const first = yield* withRetries(request, signal);
    const quirks = learned.get(request.model) ?? [];
    if (!request.toolChoice || first.calls.every(isExitCall) || new Set(quirks).has("no-tool-choice")) return first;
    learned.set(request.model, new Set([...quirks, "no-tool-choice"]));
    if (first.text) yield { type: "retract" };
    const second = yield* withRetries(request, signal);
    return { ...second, usage: sumOf(first.usage, second.usage) };
  }

  async function* withRetries(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent, Reply> {
    const { wire }: { wire: Wire } = await WIRES[settings.api ?? "chat"]();
    const { model } = request;
    const origin = originOf(model, settings);
    const handOverAt = (): number =>
      settings.fallback ? performance.now() + options.handOverMs : Number.POSITIVE_INFINITY;
    let lastTryAt = handOverAt();
    const failures: Failure[] = [];
    let quirks: Quirks = learned.get(model) ?? new Set<Quirk>();

    function prepare(quirks: Quirks): ReturnType<Wire["prepare"]> {
      const sent = request.toolChoice && quirks.has("no-tool-choice") ? withoutTools(request) : request;
      const { call, fields } = wire.prepare(withOwnReasoning(sent, origin, quirks), settings, quirks);
      return { call, fields: { ...fields, ...ownFields(settings, sent, quirks) } };
    }

    for (;;) {
      const reader = new ReplyReader(request, quirks);
      try {
        const reply = yield* reader.read(streamPieces(wire, prepare(quirks), settings, options, signal));
        // Quirks are remembered only after a success, since an error's wording can mislead.
        learned.set(model, new Set([...(learned.get(model) ?? []), ...quirks, ...reader.quirks].filter(isLasting)));
        return withOrigin({ ...reply, usage: priced(reply.usage, settings) }, origin, quirks);
      } catch (error) {
        signal.throwIfAborted();
        const failure = failureOf(error, request, settings);
        if (reader.hasShownText) yield { type: "retract" };
        if (reader.billed && !failure.retry) {
          const { code, texts } = failure.error;
          throw new Unusable(code, texts.message, texts.remedy, priced(reader.billed, settings));
        }
        const adapted = failure.refusal ? adapt(prepare, quirks, failure.refusal) : undefined;
        const waitMs = adapted ? 0 : waitAfter(failure, failures, options);
        // The model was up until its stream broke, so the time until the fallback takes over starts again.
        if (failure.error.code === "model-cut" && !failures.length) lastTryAt = handOverAt();
        if (failure.error instanceof Outage && performance.now() + waitMs > lastTryAt) throw failure.error;
        if (adapted) quirks = adapted;
        else failures.push(failure);
        log.warn({ model, code: failure.error.code, waitMs }, "The model request failed, and is tried again");
        await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }

  function stopSkipping(): void {
    down = undefined;
  }

  return { stream, stopSkipping, priced: (usage) => priced(usage, settings) };
}

/** The settings' `body`, less the fields for which this request would be refused. */
function ownFields({ body = {} }: ModelSettings, { tools, toolChoice }: ModelRequest, quirks: Quirks): JsonObject {
  const refused = [
    // Claude refuses `thinking` after tool calls that have no thinking block, such as another model's calls.
    ...(quirks.has("no-thinking") ? ["thinking"] : []),
    // A request for a summary has no tools.
    ...(tools.length ? [] : ["tool_choice", "parallel_tool_calls"]),
    ...(toolChoice ? ["tool_choice"] : []),
  ];
  return Object.fromEntries(Object.entries(body).filter(([name]) => !refused.includes(name)));
}

export function priced(usage: Usage, { price }: ModelSettings): Usage {
  if (!price) return usage;
  const { input, output, cached = 0, cacheWrite = 0 } = usage;
  const perMillion =
    (input - cached - cacheWrite) * price.input +
    cached * (price.cachedInput ?? price.input) +
    cacheWrite * (price.cacheWrite ?? price.input * CACHE_WRITE_FACTOR) +
    output * price.output;
  return { ...usage, cost: perMillion / 1e6 };
}

/** How long to wait before the next try. Throws the failure's error if no further try is allowed. */
function waitAfter(failure: Failure, earlier: Failure[], options: ModelOptions): number {
  const { error, retry, retryAfterMs = 0 } = failure;
  const repeated = earlier.some((other) => other.error.code === error.code);
  if (!retry || (retry === "once" && repeated)) throw error;
  if (retryAfterMs > options.longestWaitMs) throw waitTooLong(error, retryAfterMs);
  if (earlier.length >= options.retries) throw error;
  const backoffMs = options.backoffMs * 2 ** earlier.length;
  return Math.round(Math.max(retryAfterMs, backoffMs) + (Math.random() * backoffMs) / 4);
}
