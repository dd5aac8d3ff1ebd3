import PQueue from "p-queue";
import { MB } from "../lib/limits.ts";

const inMemory = new PQueue({ concurrency: 4 });

/** Platforms send and take a file whole. Only a few large ones are held at once, however many threads are at work. */
export const limitLargeFiles = <T>(bytes: number | undefined, work: () => Promise<T>): Promise<T> =>
  bytes !== undefined && bytes <= MB ? work() : inMemory.add(work);
