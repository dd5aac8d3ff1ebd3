import { setTimeout as sleep } from "node:timers/promises";

/** Resolves with the probe's first truthy value. The deadline only ends a hang. */
export async function until(what, probe, ms = 30_000) {
  const deadline = Date.now() + ms;
  do {
    const value = await probe();
    if (value) return value;
    await sleep(5);
  } while (Date.now() < deadline);
  throw new Error(`Gave up waiting for ${what}`);
}

/** A promise that the test resolves, to hold something until then. */
export function deferred() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** Keeps two messages from having the same time. */
export const nextMillisecond = () => sleep(5);
