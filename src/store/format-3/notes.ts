import type { Db } from "../schema.ts";

export async function moveNotesAndPlaybooks(_trx: Db): Promise<void> {}
