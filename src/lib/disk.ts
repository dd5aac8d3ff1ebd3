// The two limits on what tools write: each workspace's quota, and the reserve that the disk keeps for the store.
import { type Stats, statfsSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { dirname, resolve, sep } from "node:path";
import { getEnvironmentData, setEnvironmentData } from "node:worker_threads";
import { ThreadlingError } from "./errors.ts";
import { pathIn } from "./files.ts";
import { LIMITS, MB, MINUTE } from "./limits.ts";

/** Every file and folder counts as at least this, so a quota also limits their number. */
export const BLOCK_BYTES = 4096;
const STATS_AT_ONCE = 64;
const QUOTAS = "threadling:quotas";

/** Bytes for each workspace, by the folder that holds the workspaces. Null stands for the default. */
export type Quotas = Record<string, number | null>;

/** Worker threads inherit the quotas, and `runIsolated` passes them to its process. */
export const getQuotas = (): Quotas => (getEnvironmentData(QUOTAS) as Quotas | undefined) ?? {};
export const addQuotas = (quotas: Quotas): void => setEnvironmentData(QUOTAS, { ...getQuotas(), ...quotas });

export const inMegabytes = (bytes: number): string => `${Number((bytes / MB).toFixed(bytes < 10 * MB ? 2 : 0))} MB`;

export interface Disk {
  size: number;
  /** In bytes. When the spare inodes run out, this is reported as less than `reserve`. */
  free: number;
  reserve: number;
  freeInodes: number;
}

/** Synchronous, since the call takes microseconds, and a walk may be filling the thread pool. */
export function readDisk(folder: string): Disk {
  const { bsize, blocks, bavail, files, ffree } = statfsSync(folder);
  const size = blocks * bsize;
  // A file system that reports no size, as some network mounts do, has no reserve.
  if (!size) return { size: Infinity, free: Number.MAX_SAFE_INTEGER, reserve: 0, freeInodes: 0 };
  const reserve = Math.min(LIMITS.reserveBytes, size / 4);
  const spareInodes = files ? ffree - Math.min(LIMITS.reserveInodes, files / 4) : Infinity;
  const free = spareInodes > 0 ? bavail * bsize : Math.min(bavail * bsize, reserve - 1);
  return { size, free, reserve, freeInodes: ffree };
}

export const bytesOf = ({ size, blocks }: Stats): number => Math.max(BLOCK_BYTES, size, blocks * 512);

/** Calls `see` for a file, or for a folder and everything in it. Links are not followed. */
export async function walk(path: string | Buffer, see: (path: string | Buffer, info: Stats) => void): Promise<void> {
  const paths = [path];
  async function visit(one: string | Buffer): Promise<void> {
    const info = await lstat(one).catch(() => undefined);
    if (!info) return;
    see(one, info);
    if (info.isDirectory())
      for (const name of await readdir(one, "buffer").catch(() => [])) paths.push(pathIn(one, name));
  }
  while (paths.length) await Promise.all(paths.splice(-STATS_AT_ONCE).map(visit));
}

/** The disk space that a file, or a folder with everything in it, takes. */
export async function sizeOf(path: string | Buffer): Promise<number> {
  let total = 0;
  await walk(path, (_, info) => (total += bytesOf(info)));
  return total;
}

/** The bytes that this process's unfinished writes will take, in all workspaces. */
let pendingOnDisk = 0;

/**
 * Tracks one workspace's size without walking it for each write. Other processes write there too, so all free space
 * that the disk has lost since the last walk counts as the workspace's growth. The workspace is walked again only when
 * that upper bound passes the quota.
 */
export class Meter {
  readonly #folder: string;
  #measured?: { bytes: number; at: number };
  #walk?: Promise<number>;
  #disk?: Disk;
  #growth = 0;
  #pending = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  readDisk(): Disk & { quota: number } {
    const disk = readDisk(this.#folder);
    const { free, freeInodes } = this.#disk ?? disk;
    this.#growth += Math.max(0, free - disk.free, (freeInodes - disk.freeInodes) * BLOCK_BYTES);
    this.#disk = disk;
    return { ...disk, quota: getQuotas()[dirname(this.#folder)] ?? Math.min(LIMITS.workspaceBytes, disk.size / 2) };
  }

  /** Walks the workspace, which may itself be a link. Callers share a walk that is under way. */
  measure(): Promise<number> {
    if (this.#walk) return this.#walk;
    this.readDisk();
    const counted = this.#growth;
    this.#walk = sizeOf(`${this.#folder}${sep}.`).then((bytes) => {
      [this.#measured, this.#walk] = [{ bytes, at: performance.now() }, undefined];
      this.#growth -= counted;
      return bytes;
    });
    return this.#walk;
  }

  get isWalking(): boolean {
    return this.#walk !== undefined;
  }

  /** An upper bound on the workspace's size, as of the last `readDisk`. */
  get bound(): number {
    return this.#measured ? this.#measured.bytes + this.#growth : Infinity;
  }

  /** Rejects unless the quota has room for `growth` bytes, and the disk for `space` bytes. */
  async #assertRoom(growth: number, space: number): Promise<void> {
    const { quota, free, reserve } = this.readDisk();
    const pending = this.#pending;
    if (space > 0 && free - pendingOnDisk - space < reserve) throw diskIsFull();
    // A deletion elsewhere on the disk can hide growth, so an old figure is renewed in the background.
    if (performance.now() - (this.#measured?.at ?? 0) > MINUTE) void this.measure();
    if (growth <= 0 || this.bound + pending + growth <= quota) return;
    if ((await this.measure()) + pending + growth > quota) throw overQuota(quota);
  }

  /** Runs `write` if there is room for `growth` and `space`. `bytes` is the part of the growth that this write adds. */
  async admit(need: { growth: number; space: number; bytes: number }, write: () => Promise<unknown>): Promise<void> {
    const checked = this.#assertRoom(need.growth, need.space);
    const [growth, space] = [Math.max(need.growth, 0), Math.max(need.space, 0)];
    this.#pending += growth;
    pendingOnDisk += space;
    try {
      await checked;
      await write();
      this.#growth += need.bytes;
    } finally {
      this.#pending -= growth;
      pendingOnDisk -= space;
    }
  }
}

const meters = new Map<string, Meter>();

/** Undefined for a folder that is not one of a bot's workspaces, such as the library's. The folder must exist. */
export function meterOf(workspace: string): Meter | undefined {
  const folder = resolve(workspace);
  if (!(dirname(folder) in getQuotas())) return undefined;
  if (!meters.has(folder)) meters.set(folder, new Meter(folder));
  return meters.get(folder);
}

/** For a writer that cannot say beforehand how much it will write. */
export const assertNotFull = async (workspace: string): Promise<void> =>
  meterOf(workspace)?.admit({ growth: BLOCK_BYTES, space: BLOCK_BYTES, bytes: 0 }, async () => {});

export const overQuota = (quota: number): ThreadlingError =>
  new ThreadlingError(
    "quota",
    `This channel's workspace has no room for that: its quota is ${inMegabytes(quota)}.`,
    "People can say `disk` to delete files, and an admin can raise `limits.workspaceMegabytes`.",
  );

export const diskIsFull = (): ThreadlingError =>
  new ThreadlingError(
    "reserve",
    "The bot's disk has no room for that: what is left is reserved for conversations.",
    "People can say `disk` to delete files, and an admin can make room on the disk of DATA_DIR.",
  );
