import { createHash, randomBytes } from "node:crypto";

export const randomId = (): string => randomBytes(10).toString("hex");

/** The same id for the same parts, whatever text they hold. */
export const idFrom = (...parts: (string | number)[]): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 20);
