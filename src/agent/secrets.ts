import { setImmediate } from "node:timers/promises";
import { MB } from "../lib/limits.ts";
import { spellingsOf } from "../lib/text.ts";
import type { ToolResult } from "./tool.ts";

/** Whether a file holds a secret as plain text. A compressed secret, or one in a picture, is not detected. */
async function holdsSecret(data: Uint8Array, secrets: readonly string[]): Promise<boolean> {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  for (const spelling of spellingsOf(secrets)) {
    // Without its last byte, the UTF-16LE form of an ASCII secret also matches UTF-16BE text.
    for (const encoded of [Buffer.from(spelling), Buffer.from(spelling, "utf16le").subarray(0, -1)]) {
      if (bytes.includes(encoded)) return true;
      if (bytes.length > MB) await setImmediate();
    }
  }
  return false;
}

/** A file cannot be masked without damaging it, so one that holds a secret is withheld, and the model is told. */
export async function withoutSecretFiles(result: ToolResult, secrets: readonly string[]): Promise<ToolResult> {
  let { text } = result;
  const files: ToolResult["files"] = [];
  for (const { text: words = "", ...file } of result.files ?? []) {
    const isSecret = (await holdsSecret(file.data, secrets)) || (await holdsSecret(Buffer.from(words), secrets));
    if (!isSecret) files.push(file);
    else text += `\n[${file.name} was withheld and is not uploaded, because it holds a secret.]`;
  }
  return { ...result, text, files };
}
