import type { Db } from "../schema.ts";

export async function moveConsoleSessions(_trx: Db): Promise<void> {}
