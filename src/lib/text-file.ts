import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { ThreadlingError } from "./errors.ts";
import { LIMITS, MB } from "./limits.ts";

export const resolvePath = (base: string, path: string): string =>
  resolve(base, path.replace(/^~(?=$|[\\/])/, homedir));

/**
 * Reads a settings file as text with "\n" line ends. An error's message continues a sentence that begins with the
 * file's name.
 */
export function textOfFile(file: string): string {
  const stats = statSync(file);
  if (!stats.isFile()) throw new ThreadlingError("file", "is not a file", "Put a text file in its place.");
  if (stats.size > LIMITS.settingsFileBytes) {
    throw new ThreadlingError("file", `is larger than ${LIMITS.settingsFileBytes / MB} MB`, "Shorten it.");
  }
  const text = legacyHookDecode(readFileSync(file));
  if (text.includes("\ufffd") || text.includes("\0"))
    throw new ThreadlingError("file", "is not UTF-8 text", "Save it as UTF-8.");
  return text.replace(/\r\n?/g, "\n");
}
