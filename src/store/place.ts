// The ids and folders that follow from a place. They are stored, so they never change.
import { join } from "node:path";
import { channelKey, type Person, type Place, type Scope } from "../agent/scope.ts";

export const WORKSPACES = "workspaces";
/** The folder in a workspace that has each thread's own. */
export const THREADS = "threads";

/** The address of a thread in the chat, which is the same for each of its messages. */
export const addressOf = (place: Place): string => `${place.platform}:${place.channel}:${place.thread ?? ""}`;

/** One folder name per key, on any file system: ids are kept readable, and every other character is spelled out. */
const folderName = (key: string): string =>
  key.replace(/[^A-Za-z0-9]/g, (char) => (char === ":" ? "-" : `_${char.charCodeAt(0).toString(16)}_`));

export const channelWorkspace = (dataDir: string, place: Place): string =>
  join(dataDir, WORKSPACES, folderName(channelKey(place)));

/** The path of a thread's own folder, relative to its channel's workspace. */
export const threadFolder = (thread: string): string => join(THREADS, folderName(thread.split(":").at(-1) ?? thread));

/** Holds a thread's attachments and what its own servers save, and is removed with the thread. */
export const threadWorkspace = (dataDir: string, place: Place, thread: string): string =>
  join(channelWorkspace(dataDir, place), threadFolder(thread));

/** The workspace of the tool servers that serve every channel. */
export const sharedWorkspace = (dataDir: string): string => join(dataDir, WORKSPACES, "shared");

/** The scope of a task that has just begun. A command, which belongs to no task, takes it too. */
export const scopeAt = (dataDir: string, place: Place, person: Person, thread = addressOf(place)): Scope => ({
  thread,
  place,
  person,
  workspace: channelWorkspace(dataDir, place),
  threadWorkspace: threadWorkspace(dataDir, place, thread),
  unattended: false,
  tainted: false,
  steered: false,
});
