import { join, sep } from "node:path";
import { channelKey, type Place } from "./chat.ts";

export const WORKSPACES = "workspaces";

/** One folder name per key, on any file system: ids are kept readable, and every other character is spelled out. */
const folderName = (key: string): string =>
  key.replace(/[^A-Za-z0-9]/g, (char) => (char === ":" ? "-" : `_${char.charCodeAt(0).toString(16)}_`));

/** The folder that a channel's threads share. Callers create it. */
export const channelWorkspace = (dataDir: string, place: Place): string =>
  join(dataDir, WORKSPACES, folderName(channelKey(place)));

/** A thread's own folder, inside its channel's: attachments, and what its own servers save. It goes with the thread. */
export const threadWorkspace = (dataDir: string, place: Place, thread: string): string =>
  join(channelWorkspace(dataDir, place), "threads", folderName(thread.split(":").at(-1) ?? thread));

export const sharedWorkspace = (dataDir: string): string => join(dataDir, WORKSPACES, "shared");

/** As bytes, since a tool may give a file a name that is not UTF-8. */
export const pathIn = (folder: string | Buffer, name: Buffer): Buffer =>
  Buffer.concat([Buffer.from(folder), Buffer.from(sep), name]);
