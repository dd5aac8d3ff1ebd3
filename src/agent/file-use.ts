// Carries sources into and out of workspace files, for one tool call.
import { basename, relative } from "node:path";
import { compareVersions, type FileChange, type FileVersion, versionsUnder } from "../lib/file-versions.ts";
import { idFrom } from "../lib/ids.ts";
import { confine } from "../lib/workspace.ts";
import type { JsonObject } from "./model.ts";
import type { Session } from "./session.ts";
import { distinct, hold, inheritedSources, isPrivate, keyOf, type Source, sourcesOf } from "./sources.ts";
import type { Tool } from "./tool.ts";

/** Bounds the sources of a file that every run of a schedule changes. */
const EARLIER_WRITERS = 20;

/** Paths from the workspace. A folder stands for every file under it. */
export interface FileAccess {
  reads?: string[];
  writes?: string[];
}

/** A file or folder: the name of its workspace's folder, and its real path from there, which is "" for the whole. */
export interface FileRef {
  workspace: string;
  path: string;
}

/** Where the sources of files are kept, for all conversations. */
export interface FileSources {
  /** The sources of the file itself (`own`), and those of files under it or of claims on a folder above it. */
  read(file: FileRef): Promise<{ own: Source[]; others: Source[] }>;
  /** Adds sources to all that is or will be at this path, until the claim is settled. */
  claim(id: string, file: FileRef, sources: Source[]): Promise<void>;
  /** Ends the claim. The `changed` files now have these sources, and a moved one its own too. */
  settle(id: string, workspace: string, change: FileChange, sources: Source[]): Promise<void>;
  /** Ends a claim that a crash left. Which files changed is not known, so all that it covers now keep its sources. */
  recover(id: string): Promise<void>;
}

/** The same after a crash, so that the turn which finds the call interrupted can end its claim. */
export const claimOf = ({ scope }: Session, callId: string): string => idFrom(scope.thread, callId);

interface Written {
  file: FileRef;
  /** The workspace's own path. */
  root: string;
  before: Map<string, FileVersion>;
  /** The authors and marks that the claim holds so far. */
  claimed: number;
}

/** A path that is left out here is refused, with a better message, when the tool opens it. */
async function locate(workspace: string, paths: string[]): Promise<{ root: string; real: string; file: FileRef }[]> {
  if (!paths.length) return [];
  const root = await confine(workspace, ".");
  const found = await Promise.all(paths.map((path) => confine(workspace, path).catch(() => [])));
  return found
    .flat()
    .map((real) => ({ root, real, file: { workspace: basename(workspace), path: relative(root, real) } }));
}

export async function sendsPrivateFile({ files, scope }: Session, tool: Tool, args: JsonObject): Promise<boolean> {
  const sent = tool.readsFiles?.(args, scope);
  if (!files || !sent) return false;
  const found = await Promise.all((await locate(sent.workspace, sent.paths)).map(({ file }) => files.read(file)));
  return found.some(({ own, others }) => isPrivate([...own, ...others]));
}

/**
 * A file is claimed before it is written, so that neither a crash nor a reader in another thread finds its content
 * without its sources. Once the call is over, the claim narrows to the files that did change.
 */
export class FileUse {
  /** Of all that the call has read. */
  readonly sources: Source[] = [];
  readonly #session: Session;
  readonly #claim: string;
  readonly #read = new Map<string, FileRef>();
  readonly #written = new Map<string, Written>();
  /** By the other threads that wrote what the call has read. An edit or a copy passes their text on, unseen by the model. */
  readonly #writers = new Map<string, Source>();

  constructor(session: Session, claim: string) {
    this.#session = session;
    this.#claim = claim;
  }

  async begin(workspace: string, { reads = [], writes = [] }: FileAccess): Promise<void> {
    const { files } = this.#session;
    if (!files) return;
    for (const { real, file } of await locate(workspace, reads)) {
      this.#read.set(real, file);
      await this.#take(files, file);
    }
    for (const { root, real, file } of await locate(workspace, writes)) {
      const written = this.#written.get(real) ?? {
        file,
        root,
        before: await versionsUnder(root, file.path),
        claimed: 0,
      };
      this.#written.set(real, written);
      const sources = await this.#inherited(file.workspace);
      if (sources.length > written.claimed) await files.claim(this.#claim, file, sources);
      written.claimed = sources.length;
    }
  }

  /** Call it however the call has ended. */
  async end(): Promise<void> {
    const { files } = this.#session;
    if (!files) return;
    // Another thread may have written a file between the lookup and the reading.
    for (const file of this.#read.values()) await this.#take(files, file);
    const written = [...this.#written.values()];
    for (const workspace of new Set(written.map(({ file }) => file.workspace))) {
      const here = written.filter(({ file }) => file.workspace === workspace);
      const after = await Promise.all(here.map(({ root, file }) => versionsUnder(root, file.path)));
      const change = compareVersions(
        new Map(here.flatMap(({ before }) => [...before])),
        new Map(after.flatMap((versions) => [...versions])),
      );
      await files.settle(this.#claim, workspace, change, await this.#inherited(workspace));
    }
  }

  async #inherited(workspace: string): Promise<Source[]> {
    const own = await inheritedSources(this.#session, workspace !== basename(this.#session.scope.workspace));
    return [...[...this.#writers.values()].slice(-EARLIER_WRITERS), ...own];
  }

  async #take(files: FileSources, file: FileRef): Promise<void> {
    const { state, scope, history } = this.#session;
    const { own, others } = await files.read(file);
    for (const source of own) {
      const { seen } = source;
      if (seen && seen.thread !== scope.thread && seen.seq > (this.#writers.get(seen.thread)?.seen?.seq ?? -1))
        this.#writers.set(seen.thread, source);
    }
    // A command that can read the whole workspace would otherwise bring the same words anew with every call.
    const known = new Set(others.length ? history.flatMap(sourcesOf).map(keyOf) : []);
    const taken = new Set(this.sources.map(keyOf));
    const fresh = others.filter((source) => !known.has(keyOf(source)));
    const sources = distinct([...own, ...fresh]).filter((source) => !taken.has(keyOf(source)));
    hold(state, sources, scope.thread);
    this.sources.push(...sources);
  }
}
