import { SendError } from "../../bot/platform.ts";
import { explain, ThreadlingError } from "../../util/errors.ts";

/** The platform answered, and would answer the same again. */
export const isRefusal = (error: unknown): error is SendError =>
  error instanceof SendError && error.code !== "rate-limit" && error.code !== "unavailable";

/** Whether a network error's code proves that the request never left. */
export const neverConnected = (code = ""): boolean =>
  ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"].includes(code);

/** For the person whose click or command failed. Only a `ThreadlingError` is worded for them. */
export const failureNote = (error: unknown): string =>
  error instanceof ThreadlingError
    ? explain(error)
    : "That did not work. Try again, or ask an admin to look at the bot's log.";
