import PQueue from "p-queue";
import { MB } from "../lib/limits.ts";

const inMemory = new PQueue({ concurrency: 4 });

/** Limits how many large files are in memory at once, across all threads, since platforms transfer a file whole. */
export const limitLargeFiles = <T>(bytes: number | undefined, work: () => Promise<T>): Promise<T> =>
  bytes !== undefined && bytes <= MB ? work() : inMemory.add(work);
