// Carries sources into and out of workspace files, for one tool call.
import { basename, join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { compareVersions, type FileChange, type FileVersion, sampleOf, versionsUnder } from "../lib/file-versions.ts";
import { idFrom } from "../lib/ids.ts";
import { confine } from "../lib/workspace.ts";
import type { JsonObject } from "./model.ts";
import type { Session } from "./session.ts";
import {
  anyFileIn,
  attachedTo,
  distinct,
  hold,
  inheritedSources,
  isPrivate,
  keyOf,
  type Source,
  sourcesOf,
} from "./sources.ts";
import type { Tool } from "./tool.ts";

/**
 * Bounds the sources of a file that many threads rewrite, as a schedule's runs do. Older writers become `anyFileIn`.
 */
const EARLIER_WRITERS = 20;

/** Paths relative to the workspace. A folder stands for every file under it. */
export interface FileAccess {
  reads?: string[];
  writes?: string[];
  /** Folders of which the call learns only the names. */
  lists?: string[];
}

/** A file or folder: the name of its workspace's folder, and its real path in there. "" is the whole workspace. */
export interface FileRef {
  workspace: string;
  path: string;
}

/** Where the sources of files are kept, for all conversations. */
export interface FileSources {
  /** The sources of the file itself (`own`), and those of files under it or of claims on a folder above it. */
  read(file: FileRef): Promise<{ own: Source[]; others: Source[] }>;
  /** Gives these sources to every present and future file at this path, until the claim is settled. */
  claim(id: string, file: FileRef, sources: Source[]): Promise<void>;
  /** Ends the claim. The `changed` files get these sources, and a moved file also keeps its own. */
  settle(id: string, workspace: string, change: FileChange, sources: Source[]): Promise<void>;
  /** Gives one file further sources. */
  add(file: FileRef, sources: Source[]): Promise<void>;
  /** Ends a claim that a crash left open. Which files changed is unknown, so every file under it keeps its sources. */
  recover(id: string): Promise<void>;
}

/** The id of a call's claim. It is stable across a crash, so that the next turn can end the claim. */
export const claimOf = ({ scope }: Session, callId: string): string => idFrom(scope.thread, callId);

interface Written {
  file: FileRef;
  /** The workspace's own path. */
  root: string;
  before: Map<string, FileVersion>;
  /** How many sources the claim has so far. */
  claimed: number;
}

/** Skips a path outside the workspace. The tool refuses that path, with a better message, when it opens it. */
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
  /** The sources of all files that the call has read. */
  readonly sources: Source[] = [];
  readonly #session: Session;
  readonly #claim: string;
  readonly #read = new Map<string, FileRef>();
  readonly #listed = new Map<string, FileRef>();
  /** The attachments that the call has read, with their sources. */
  readonly #attachments = new Map<string, Source[]>();
  /** The workspaces in which the call has read or listed a folder. */
  readonly #folders = new Set<string>();
  readonly #written = new Map<string, Written>();
  /**
   * By thread: the other writers of what the call has read. An edit or a copy passes their text on, unseen by the
   * model.
   */
  readonly #writers = new Map<string, Source>();

  constructor(session: Session, claim: string) {
    this.#session = session;
    this.#claim = claim;
  }

  async begin(workspace: string, { reads = [], writes = [], lists = [] }: FileAccess): Promise<void> {
    const { files } = this.#session;
    if (!files) return;
    for (const { real, file } of await locate(workspace, reads)) {
      this.#read.set(real, file);
      await this.#takeSources(files, real, file);
    }
    for (const { real, file } of await locate(workspace, lists)) {
      this.#listed.set(real, file);
      await this.#takeNames(files, file);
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

  /** Must be called even if the call failed. `learned` holds the sources of its inner calls' results. */
  async end(learned: Source[]): Promise<void> {
    const { files } = this.#session;
    if (!files) return;
    // Another thread may have written a file between the lookup and the reading.
    for (const [real, file] of this.#read) await this.#takeSources(files, real, file);
    for (const file of this.#listed.values()) await this.#takeNames(files, file);
    this.#passOn(learned);
    for (const workspace of this.#folders) this.sources.push({ seen: anyFileIn(workspace) });
    const written = [...this.#written.values()];
    for (const workspace of new Set(written.map(({ file }) => file.workspace))) {
      const here = written.filter(({ file }) => file.workspace === workspace);
      const after = await Promise.all(here.map(({ root, file }) => versionsUnder(root, file.path)));
      const change = compareVersions(
        new Map(here.flatMap(({ before }) => [...before])),
        new Map(after.flatMap((versions) => [...versions])),
      );
      // A file that was written without being read has nothing of its former content.
      for (const [real, { file }] of this.#written) {
        if (
          file.workspace === workspace &&
          !this.#read.has(real) &&
          !this.#folders.size &&
          change.changed.includes(file.path)
        )
          change.removed.push(file.path);
      }
      await files.settle(this.#claim, workspace, change, await this.#inherited(workspace));
      // A command may also change a database or an index that holds much else. So only a file that the call created or
      // named can count as a copy of an attachment.
      for (const path of this.#attachments.size ? change.changed : []) {
        const isMade = here.every(({ before }) => !before.has(path)) || here.some(({ file }) => file.path === path);
        const isMoved = [...change.movedTo.values()].includes(path);
        if (isMade && !isMoved) await this.#markCopy(files, here[0]?.root ?? "", { workspace, path });
      }
    }
  }

  /**
   * Gives the file an attachment's sources if it is an exact copy or binary. Erasing the attachment then deletes the
   * whole file, since words cannot be cut out of a binary file.
   */
  async #markCopy(files: FileSources, root: string, file: FileRef): Promise<void> {
    const [real, made] = [join(root, file.path), await sampleOf(root, file.path)];
    for (const [from, sources] of this.#attachments) {
      if (made && from !== real && (!made.isText || isDeepStrictEqual(made, await sampleOf(root, from))))
        await files.add(file, sources);
    }
  }

  async #inherited(workspace: string): Promise<Source[]> {
    const own = await inheritedSources(this.#session, workspace !== basename(this.#session.scope.workspace));
    const writers = [...this.#writers.values()];
    const rest = writers.length > EARLIER_WRITERS ? [{ seen: anyFileIn(workspace) }] : [];
    return [...writers.slice(-EARLIER_WRITERS), ...rest, ...own];
  }

  #passOn(sources: Source[]): void {
    for (const source of sources) {
      const passed = source.file && source.message && !source.seen ? { seen: attachedTo(source.message) } : source;
      const { seen } = passed;
      if (
        seen &&
        seen.thread !== this.#session.scope.thread &&
        seen.seq > (this.#writers.get(seen.thread)?.seen?.seq ?? -1)
      )
        this.#writers.set(seen.thread, passed);
    }
  }

  /** A listing takes only the `private` mark. A file name is too short to steer the model, so it adds no author. */
  async #takeNames(files: FileSources, file: FileRef): Promise<void> {
    const { others } = await files.read(file);
    const marks: Source[] = isPrivate(others) ? [{ private: true }] : [];
    hold(this.#session.state, marks);
    this.sources.push(...marks);
    if (others.length) this.#folders.add(file.workspace);
  }

  async #takeSources(files: FileSources, real: string, file: FileRef): Promise<void> {
    const { state, scope, history } = this.#session;
    const { own, others } = await files.read(file);
    const attached = own.filter((source) => source.file && !source.seen);
    if (attached.length) this.#attachments.set(real, attached);
    if (others.length) {
      this.#folders.add(file.workspace);
      this.#passOn([{ seen: anyFileIn(file.workspace) }]);
    }
    this.#passOn(own);
    // Skip sources that the history has. Otherwise each command that can read the whole workspace would add them again.
    const known = new Set(others.length ? history.flatMap(sourcesOf).map(keyOf) : []);
    const taken = new Set(this.sources.map(keyOf));
    const fresh = others.filter((source) => !known.has(keyOf(source)));
    const sources = distinct([...own, ...fresh]).filter((source) => !taken.has(keyOf(source)));
    hold(state, sources, scope.thread);
    this.sources.push(...sources);
  }
}
