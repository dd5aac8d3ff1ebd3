import { explanation, hasCode, ThreadlingError } from "../../lib/errors.ts";
import type { Text } from "../../lib/language.ts";
import { SECOND } from "../../lib/limits.ts";
import { SendError } from "../../port/platform.ts";
import { PLATFORM } from "./phrases.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30 * SECOND;

export const READ_RETRY_DELAYS = [200, SECOND];

/** The platform refused the call, and a retry would be refused too. */
export const isRefusal = (error: unknown): error is SendError =>
  error instanceof SendError && error.code !== "rate-limit" && error.code !== "unavailable";

/** Attaches the platform's own error code, for `answered`. */
export const withPlatformCode = <T extends Error>(error: T, platformCode: string | number): T =>
  Object.assign(error, { platformCode });

/** Whether the platform answered with one of these codes of its own. */
export const answered = (error: unknown, ...codes: (string | number)[]): boolean =>
  error instanceof SendError && "platformCode" in error && codes.some((code) => code === error.platformCode);

/** For `catch`: a channel, thread or message that is deleted, or hidden from the bot, becomes undefined. */
export function orAbsent(error: unknown): undefined {
  if (!hasCode(error, "place-gone") && !hasCode(error, "message-gone")) throw error;
}

/** Whether a network error's code proves that the request never left. */
export const neverConnected = (code = ""): boolean =>
  ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"].includes(code);

/** What to tell the person whose click or command failed. Only a `ThreadlingError` has a message for people. */
export const failureNote = (error: unknown): Text =>
  error instanceof ThreadlingError ? explanation(error) : PLATFORM.failed();

/** The pause before connecting again. It varies a little, so that replicas do not come back all at once. */
export const reconnectMs = (failures: number): number =>
  Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS) * (0.75 + Math.random() / 4);
