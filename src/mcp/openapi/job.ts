// Turns a document into operations. It runs in a child process, since parsing a large document blocks for seconds.
import { parseDocument } from "./document.ts";
import { type Operation, type Operations, operationsOf, type Selection } from "./operations.ts";

/** The bot decodes each message in one piece, so the operations travel in small batches. */
const BATCH = 100;

export default async function job(
  { bytes, source, ...selection }: { bytes: Uint8Array; source: string } & Selection,
  deliver: (batch: Operation[]) => Promise<unknown>,
): Promise<Omit<Operations, "offered">> {
  const { offered, ...rest } = operationsOf(await parseDocument(bytes, source), selection);
  while (offered.length) await deliver(offered.splice(0, BATCH));
  return rest;
}
