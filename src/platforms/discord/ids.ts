// Discord's ids, which begin with the time at which they were made.
import { SnowflakeUtil } from "discord.js";

export const ID = /^\d{17,20}$/;

/** An id that is lower than every id made since `time`. */
export const idAt = (time: number): string =>
  String((BigInt(Math.max(1, Math.floor(time) - Number(SnowflakeUtil.epoch))) << 22n) - 1n);

export const isAfter = (id: string | null | undefined, other: string): boolean => BigInt(id ?? 0) > BigInt(other);

/** Sorts oldest first. */
export const byId = (a: { id: string }, b: { id: string }): number => (isAfter(a.id, b.id) ? 1 : -1);
