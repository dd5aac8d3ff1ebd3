// The questions that `init` and `add` both ask.
import * as clack from "@clack/prompts";
import { ThreadlingError } from "../../lib/errors.ts";

export const cancelled = (): ThreadlingError => new ThreadlingError("cancelled", "Cancelled.", "Nothing was written.");

export async function answer<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const value = await prompt;
  if (clack.isCancel(value)) throw cancelled();
  return value as Exclude<T, symbol>;
}

/** With a `usual` answer, even an empty one, Enter is enough. */
export async function askText(message: string, usual?: string): Promise<string> {
  const validate = (typed?: string) => (typed?.trim() || usual !== undefined ? undefined : "This is needed.");
  return (await answer(clack.text({ message, placeholder: usual, defaultValue: usual, validate }))).trim();
}

/** Hides what is typed. `ifEmpty` says what Enter alone does, and allows it. */
export async function askHidden(message: string, ifEmpty?: string): Promise<string> {
  const validate = (typed?: string) => (typed?.trim() || ifEmpty ? undefined : "Paste it here.");
  const typed = await answer(clack.password({ message: ifEmpty ? `${message} (${ifEmpty})` : message, validate }));
  return (typed ?? "").trim();
}
