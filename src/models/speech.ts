// Turns a recording into text, at an OpenAI-compatible server or through Hugging Face.

import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { tokensIn } from "../agent/compaction.ts";
import type { Usage } from "../agent/model.ts";
import { explain, ThreadlingError } from "../lib/errors.ts";
import type { Recording } from "../lib/formats/audio.ts";
import { MINUTE, SECOND } from "../lib/limits.ts";
import { fetchPatiently } from "../lib/network.ts";
import { parseJson } from "../lib/text.ts";
import { withTimeout } from "../lib/time.ts";
import { Breakdown, isAboutServer } from "./breakdown.ts";
import { quoteServer } from "./failure.ts";
import { priced } from "./index.ts";
import type { ModelSettings } from "./settings.ts";
import { bearerHeader, readErrorBody, urlOf, withModelHeaders } from "./transport.ts";

interface Options {
  retries?: number;
  backoffMs?: number;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** For a server that reports no usage. */
const ESTIMATE = { tokensPerSecond: 10, bytesPerSecond: 16_000, fastestCharsPerSecond: 25 };
const LONGEST_WAIT_MS = 20 * SECOND;

const amount = z.number().min(0).optional().catch(undefined);
const replySchema = z.object({
  text: z.string(),
  duration: amount,
  usage: z.object({ seconds: amount, input_tokens: amount, output_tokens: amount }).optional().catch(undefined),
});

export async function transcribe(
  model: ModelSettings,
  recording: Recording,
  stop: AbortSignal,
  options: Options = {},
): Promise<{ text: string; usage: Usage }> {
  const ms = model.timeoutSeconds ? Math.ceil(model.timeoutSeconds * SECOND) : 5 * MINUTE;
  const { retries = 2, backoffMs = SECOND / 2, fetch = (url, init) => fetchPatiently(url, init, ms) } = options;
  const signal = withTimeout(ms, stop);

  /** Resolves only with a success. */
  async function send(url: string, init: RequestInit = {}): Promise<Response> {
    // A request without a body asks the Hub which providers serve the model.
    const headers = init.body ? withModelHeaders(model, init.headers) : new Headers(init.headers);
    for (let tries = 0; ; tries++) {
      // A redirect would take the model's own headers to another host.
      const response = await fetch(url, { ...init, headers, signal, redirect: init.body ? "manual" : "follow" });
      if (response.ok) return response;
      const { status } = response;
      const why = quoteServer(await readErrorBody(response), model);
      const waitMs = Number(response.headers.get("retry-after")) * SECOND || backoffMs * 2 ** tries;
      const mayPass = status === 429 || status >= 500;
      if (!mayPass || tries >= retries || waitMs > LONGEST_WAIT_MS)
        throw failure(model, `answered HTTP ${status}`, { words: `: ${why}`, isBroken: isAboutServer(status) });
      await sleep(waitMs, undefined, { signal });
    }
  }

  try {
    const ask = model.endpointUrl ? askEndpoint : askHuggingFace;
    const reply = replySchema.safeParse(await ask(model, recording, send)).data;
    if (!reply) throw failure(model, "gave no transcript");
    const text = reply.text.trim();
    return { text, usage: usageOf({ ...reply, text }, recording, model) };
  } catch (error) {
    stop.throwIfAborted();
    if (error instanceof ThreadlingError) throw error;
    throw failure(model, `did not answer (${explain(signal.reason ?? Object(error).cause ?? error)})`);
  }
}

type Send = (url: string, init?: RequestInit) => Promise<Response>;

function failure({ id, name }: ModelSettings, what: string, { words = "", isBroken = true } = {}): ThreadlingError {
  const remedy = `Check models.${name} and its server, which must transcribe Ogg Opus and AAC. whisper.cpp needs --convert.`;
  const cause = isBroken ? new Breakdown(`Its server ${what}.`, remedy) : undefined;
  return new ThreadlingError("transcription", `The server of ${id} ${what}${words}.`, remedy, { cause });
}

const blobOf = ({ data, type }: Recording): Blob => new Blob([data as Uint8Array<ArrayBuffer>], { type });

async function askEndpoint(model: ModelSettings, recording: Recording, send: Send): Promise<unknown> {
  const { id, endpointUrl = "" } = model;
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...model.body, model: id, response_format: "json" })) {
    for (const item of [value].flat()) body.append(name, typeof item === "string" ? item : JSON.stringify(item));
  }
  body.set("file", blobOf(recording), `recording.${recording.extension}`);
  const headers = bearerHeader(model);
  const response = await send(urlOf(endpointUrl, "/audio/transcriptions"), { method: "POST", headers, body });
  return parseJson(await response.text());
}

async function askHuggingFace(model: ModelSettings, recording: Recording, send: Send): Promise<unknown> {
  const { automaticSpeechRecognition } = await import("@huggingface/inference");
  // Left to choose, the client may take a provider that refuses Discord's and Slack's formats.
  const provider = model.provider === "auto" ? "hf-inference" : model.provider;
  const args = { model: model.id, provider, accessToken: model.apiKey, inputs: blobOf(recording) };
  return automaticSpeechRecognition(args as Parameters<typeof automaticSpeechRecognition>[0], {
    fetch: (url, init) => send(String(url), init),
    retry_on_error: false,
  });
}

/** The sender's app states a recording's length and could lie, so the transcript's length gives a lower bound. */
function usageOf(reply: z.infer<typeof replySchema>, recording: Recording, model: ModelSettings): Usage {
  const {
    text,
    duration,
    usage: { seconds: billed = duration, input_tokens: input, output_tokens: output } = {},
  } = reply;
  const stated = recording.seconds ?? recording.data.length / ESTIMATE.bytesPerSecond;
  const seconds = billed ?? Math.max(stated, text.length / ESTIMATE.fastestCharsPerSecond);
  const tokens = {
    input: input ?? Math.ceil(seconds * ESTIMATE.tokensPerSecond),
    output: output ?? Math.ceil(tokensIn(text)),
    ...(input === undefined && { estimated: true }),
  };
  const { pricePerMinute } = model;
  return pricePerMinute === undefined ? priced(tokens, model) : { ...tokens, cost: (seconds / 60) * pricePerMinute };
}
