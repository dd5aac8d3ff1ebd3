// Runs the work of a form once, however often the form is sent and whichever replicas receive it.
import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE } from "../../lib/limits.ts";
import type { Collection, Host } from "../../port/index.ts";
import type { Fields } from "./view.ts";

/** How long a form that is sent again counts as the same click. */
const RECEIPT_MS = MINUTE;
const POLL_MS = 50;

/** `result` is absent while the work runs. */
const receipts = <Result>(host: Host): Collection<{ result?: Result }> => host.collection("console");

const keyOf = (click: string): string => `receipt:${click}`;

export const digest = (text: string): string => createHash("sha256").update(text).digest("hex");

/** Identifies a click by its form, which has a random `once` field. A form without that field never counts as a repeat. */
export const clickOf = (path: string, form: Fields): string =>
  digest(JSON.stringify([path, form, form.once || randomUUID()]));

export const findResult = async <Result>(host: Host, click: string): Promise<Result | undefined> =>
  (await receipts<Result>(host).get(keyOf(click)))?.value.result;

/** Waits while the click's work runs. Undefined if there was no such click, or its replica never finished. */
export async function awaitResult<Result>(host: Host, click: string): Promise<Result | undefined> {
  while (true) {
    const receipt = await receipts<Result>(host).get(keyOf(click));
    if (!receipt || "result" in receipt.value) return receipt?.value.result;
    await sleep(POLL_MS, undefined, { ref: false });
  }
}

/** The first caller does the work, and later callers get its result, because a browser shows only its last response. */
export async function once<Result>(
  host: Host,
  click: string,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const put = (value: { result?: Result }, ifVersion?: number): Promise<boolean> =>
    receipts<Result>(host).put(keyOf(click), value, { expiresAt: Date.now() + RECEIPT_MS, ifVersion });
  if (!(await put({}, 0))) return awaitResult(host, click);
  const result = await work();
  await put({ result });
  return result;
}
