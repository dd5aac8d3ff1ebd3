import type { JsonObject } from "../agent/model.ts";

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Replaces half surrogate pairs, which `JSON.stringify` writes as escapes and strict parsers refuse. */
export const wellFormed = (json: string): string =>
  json.includes("\\ud") ? json.replace(/(\\\\)|\\ud[89a-f][\da-f]{2}/g, (_, slashes) => slashes ?? "\ufffd") : json;
