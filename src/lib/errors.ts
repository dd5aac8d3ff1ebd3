import { sentences, type Text } from "./language.ts";

/**
 * An error that a person can act on. The message and the remedy are plain words, safe to show in a thread. If a thread
 * may show them, pass phrases: `message` and `remedy` then hold the English, and `texts` the phrases.
 */
export class ThreadlingError extends Error {
  readonly code: string;
  readonly remedy: string;
  readonly #texts: { message: Text; remedy: Text };

  constructor(code: string, message: Text, remedy: Text, options?: ErrorOptions) {
    super(String(message), options);
    this.code = code;
    this.remedy = String(remedy);
    this.#texts = { message, remedy };
  }

  /** The message and the remedy as they were given. */
  get texts(): { message: Text; remedy: Text } {
    return this.#texts;
  }
}

/** As `explain`, for people in a chat. */
export const explanation = (error: unknown): Text =>
  error instanceof ThreadlingError ? sentences(error.texts.message, error.texts.remedy) : explain(error);

/** One line for a person or the log. It never includes the error object, which may hold a request or a key. */
export function explain(error: unknown): string {
  if (error instanceof ThreadlingError) return `${error.message} ${error.remedy}`.trim();
  return error instanceof Error ? error.message || error.name : String(error);
}

/** The log's fields for an error. Any error but a `ThreadlingError` is unexpected, so its stack is included. */
export function problemOf(error: unknown): { problem: string; stack?: string } {
  const problem = explain(error);
  if (error instanceof ThreadlingError || !(error instanceof Error)) return { problem };
  const lines = String(error.stack).replace(error.message, "").split("\n");
  return { problem, stack: lines.filter((line) => line.startsWith("    at ")).join("\n") || undefined };
}

export const hasCode = (error: unknown, code: string): error is ThreadlingError =>
  error instanceof ThreadlingError && error.code === code;
