// Asks an OpenAI-compatible server for the vectors of texts.

import { z } from "zod";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { idFrom } from "../lib/ids.ts";
import { MINUTE, SECOND } from "../lib/limits.ts";
import { fetchPatiently } from "../lib/network.ts";
import { parseJson } from "../lib/text.ts";
import { withTimeout } from "../lib/time.ts";
import type { Embeddings } from "../port/text-index.ts";
import { Breakdown, isAboutServer } from "./breakdown.ts";
import { quoteServer } from "./failure.ts";
import type { Catalog, ModelSettings } from "./settings.ts";
import { bearerHeader, readErrorBody, urlOf, withModelHeaders } from "./transport.ts";

const replySchema = z.object({
  data: z.array(z.object({ index: z.int().optional(), embedding: z.array(z.number()).min(1) })),
});

export function embeddingsOf({ models, embeddings }: Pick<Catalog, "models" | "embeddings">): Embeddings | undefined {
  const model = embeddings === undefined ? undefined : models[embeddings];
  if (!model) return undefined;
  return {
    id: idFrom(model.id, JSON.stringify(model.body ?? {})),
    embed: (texts, signal) => embed(model, texts, signal),
  };
}

async function embed(model: ModelSettings, texts: string[], signal: AbortSignal): Promise<number[][]> {
  const { id, name, endpointUrl = "", timeoutSeconds } = model;
  function fail(what: string, { words = "", isBroken = true } = {}): never {
    const remedy = `Check models.${name} and its server, which must serve /embeddings. llama.cpp needs --embeddings.`;
    const cause = isBroken && !signal.aborted ? new Breakdown(`Its server ${what}.`, remedy) : undefined;
    throw new ThreadlingError("embeddings", `The server of ${id} ${what}${words}.`, remedy, { cause });
  }
  const headers = withModelHeaders(model, { "content-type": "application/json", ...bearerHeader(model) });
  const body = JSON.stringify({ ...model.body, model: id, input: texts.map((text) => text.toWellFormed()) });
  const ms = timeoutSeconds ? Math.ceil(timeoutSeconds * SECOND) : 2 * MINUTE;
  // A redirect would take the model's own headers to another host.
  const init = { method: "POST", headers, body, redirect: "manual", signal: withTimeout(ms, signal) } as const;
  const { ok, status, text } = await fetchPatiently(urlOf(endpointUrl, "/embeddings"), init, ms)
    .then(async (reply) => ({
      ok: reply.ok,
      status: reply.status,
      text: await (reply.ok ? reply.text() : readErrorBody(reply)),
    }))
    .catch((error: unknown) => fail(`did not answer (${explain(Object(error).cause ?? error)})`));
  if (!ok) fail(`answered HTTP ${status}`, { words: `: ${quoteServer(text, model)}`, isBroken: isAboutServer(status) });

  const items = replySchema.safeParse(parseJson(text)).data?.data ?? [];
  const vectors = items.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
  const isWhole = vectors.length === texts.length && vectors.every(({ length }) => length === vectors[0]?.length);
  return isWhole ? vectors : fail("did not give one vector for each text");
}
