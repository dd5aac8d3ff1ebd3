import type { z } from "zod";
import { SECOND } from "../lib/limits.ts";
import type { ModelSettings } from "./settings.ts";
import { bearerHeader, withModelHeaders } from "./transport.ts";

/** Reads what a model's server tells about itself. Undefined after any failure, since many servers lack such routes. */
export async function getMetadata<T>(
  model: Pick<ModelSettings, "api" | "apiKey" | "headers">,
  url: URL,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  try {
    const { api, apiKey } = model;
    const anthropic = { "anthropic-version": "2023-06-01", ...(apiKey && { "x-api-key": apiKey }) };
    const headers = withModelHeaders(model, api === "anthropic" ? anthropic : bearerHeader(model));
    const init: RequestInit = { headers, redirect: "error", signal: AbortSignal.timeout(10 * SECOND) };
    // llama.cpp closes its keep-alive connection after a streamed reply, which can fail the next request.
    const response = await fetch(url, init).catch(() => fetch(url, init));
    return schema.parse(await response.json());
  } catch {
    return undefined;
  }
}
