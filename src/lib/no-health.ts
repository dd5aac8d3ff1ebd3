/** Ignores the health reports of parts that run without a bot, as under `doctor` and in the library. */
export const NO_HEALTH = { report(): void {}, keepOnly(): void {} };
