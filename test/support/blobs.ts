import { addPart, partsOf } from "../../src/store/blobs.ts";

export async function saveText(db, thread, id, text) {
  for (const part of partsOf(id, text)) await addPart(db, thread, part);
}
