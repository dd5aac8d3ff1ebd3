// Turns a document into operations. It runs in a child process, since parsing a large document blocks for seconds.
import { LIMITS } from "../../lib/limits.ts";
import { parseDocument } from "./document.ts";
import { type Operation, type Operations, operationsOf, type Selection } from "./operations.ts";

/** The bot decodes each message in one piece, so the operations travel in small batches. */
const BATCH = 100;

export default async function job(
  { bytes, source, ...selection }: { bytes: Uint8Array; source: string } & Selection,
  deliver: (batch: Operation[]) => Promise<unknown>,
): Promise<Omit<Operations, "offered">> {
  const { offered, ...rest } = operationsOf(await parseDocument(bytes, source), selection);
  // One more than the limit, so that the catalog can report that the list was cut.
  const kept = offered.slice(0, LIMITS.toolsPerServer + 1);
  while (kept.length) await deliver(kept.splice(0, BATCH));
  return rest;
}
