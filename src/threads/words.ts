import type { Message } from "../bot/chat.ts";
import type { WaitReason } from "../store/records.ts";

const LONGEST_WORD = 40;

export const WAITS_FOR: Record<WaitReason["kind"], string> = {
  question: "an answer to my question",
  approval: "an approval",
  "sign-in": "a sign-in",
  form: "a form",
  limit: "Continue, at the step limit",
  retry: "Retry, after an error",
};

/** A message that is one word and nothing else, as commands are spelled. */
export function wordOf({ text, files, quoted }: Message): string {
  const word = text.length > LONGEST_WORD ? "" : text.toLowerCase().replace(/^[\s/!`*_]+|[\s.!?`*_]+$/g, "");
  return word === "stop" || !(files.length || quoted) ? word : "";
}

export const isHalt = (word: string): word is "stop" | "reset" => word === "stop" || word === "reset";

/** What a wait's button sends back. */
export const waitAction = (id: string, choice: string): string => `wait:${id}:${choice}`;

export function readWaitAction(action: string): { id: string; choice: string } | undefined {
  const [word, id = "", choice = ""] = action.split(":");
  return word === "wait" ? { id, choice } : undefined;
}
