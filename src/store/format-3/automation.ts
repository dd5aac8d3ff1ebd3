import type { Db } from "../schema.ts";

export async function moveAutomation(_trx: Db): Promise<void> {}
