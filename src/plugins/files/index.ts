// The `files` server. Its tools are confined to the workspace, so none needs approval.

import { lstat, rename } from "node:fs/promises";
import { z } from "zod";
import { LIMITS } from "../../lib/limits.ts";
import { listInside, makeFolderInside, withPath, writeInside } from "../../lib/workspace.ts";
import { type Host, type Plugin, type ServerEntry, type Tool, tool, toolResult } from "../../port/index.ts";
import type { Matching } from "./match-job.ts";
import { documentReader, readMedia, readSeveral, readText } from "./read.ts";
import { TITLES } from "./title-phrases.ts";

const path = z.string();
// Takes 0 too, which models send for a count that they mean to leave out.
const lineCount = z.number().min(0).meta({ minimum: 1 }).optional();
const glob = z.string().max(500);
const excludePatterns = z.array(glob).max(100).optional();

const match = async (signal: AbortSignal, ...matching: Matching): Promise<string> =>
  (await import("./match.ts")).match(matching, signal);

async function move(workspace: string, source: string, destination: string): Promise<void> {
  async function moveTo(from: string, to: string): Promise<void> {
    if (await lstat(to).catch(() => undefined)) throw new Error(`Destination already exists: ${destination}`);
    await rename(from, to);
  }
  await withPath(workspace, source, async (from) => {
    // A missing source is reported as such, before any folder is made for it.
    await lstat(from);
    await withPath(workspace, destination, (to) => moveTo(from, to), { create: true });
  });
}

async function describeFile(confinedPath: string): Promise<string> {
  const info = await lstat(confinedPath);
  const facts = {
    size: info.size,
    created: info.birthtime,
    modified: info.mtime,
    accessed: info.atime,
    isDirectory: info.isDirectory(),
    isFile: info.isFile(),
    permissions: info.mode.toString(8).slice(-3),
  };
  return Object.entries(facts)
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
}

/** The names, arguments and results are those of the MCP project's filesystem server, which models know. */
const createTools = (host: Host, group: Tool["group"]): Tool[] => [
  tool({
    name: "edit_file",
    title: TITLES.editFile(),
    mainArgument: "path",
    description: "Replace text in a file, at the first match of each oldText. Returns a diff.",
    parameters: z.object({
      path,
      edits: z.array(z.object({ oldText: z.string(), newText: z.string() })).max(1000),
      dryRun: z.boolean().optional(),
    }),
    policy: "allow",
    timeoutSeconds: LIMITS.queuedCallSeconds,
    async run({ path, edits, dryRun }, { workspace, signal }) {
      const text = await match(signal, "editFile", workspace, path, edits, dryRun);
      return toolResult({ text, unchanged: dryRun || edits.every(({ oldText, newText }) => oldText === newText) });
    },
  }),
  tool({
    name: "list_directory",
    title: TITLES.listDirectory(),
    description: 'List the files in a folder. Paths are relative to the channel\'s workspace, ".".',
    parameters: z.object({ path }),
    readOnly: true,
    run: async ({ path }, { workspace }) =>
      (await listInside(workspace, path))
        .map((entry) => `[${entry.isDirectory() ? "DIR" : "FILE"}] ${entry.name}`)
        .join("\n"),
  }),
  tool({
    name: "read_text_file",
    title: TITLES.readTextFile(),
    mainArgument: "path",
    description:
      "Open a workspace file (text, PDF, Office, zip) that you have not been shown, whole or its first or last lines.",
    parameters: z.object({ path, head: lineCount, tail: lineCount }),
    rareArguments: ["head", "tail"],
    readOnly: true,
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: async (args, context) => toolResult(await readText(context.workspace, args, documentReader(host, context))),
  }),
  tool({
    name: "write_file",
    title: TITLES.writeFile(),
    mainArgument: "path",
    description: "Write down or save text as a workspace file, such as a .txt or .md one. Creates or replaces it.",
    parameters: z.object({ path, content: z.string() }),
    policy: "allow",
    async run({ path, content }, { workspace }) {
      const changed = await writeInside(workspace, path, content);
      return toolResult({ text: `Successfully wrote to ${path}`, unchanged: !changed });
    },
  }),
  tool({
    name: "create_directory",
    title: TITLES.createDirectory(),
    mainArgument: "path",
    description: "Make a folder, and any above it.",
    parameters: z.object({ path }),
    policy: "allow",
    group,
    async run({ path }, { workspace }) {
      const unchanged = await withPath(workspace, path, lstat).then(Boolean, () => false);
      await makeFolderInside(workspace, path);
      return toolResult({ text: `Successfully created directory ${path}`, unchanged });
    },
  }),
  tool({
    name: "directory_tree",
    title: TITLES.listDirectory(),
    description: "Everything under a folder, as a JSON tree.",
    parameters: z.object({ path, excludePatterns }),
    readOnly: true,
    group,
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: ({ path, excludePatterns }, { workspace, signal }) =>
      match(signal, "listTree", workspace, path, excludePatterns),
  }),
  tool({
    name: "get_file_info",
    title: TITLES.getFileInfo(),
    mainArgument: "path",
    description: "Size, dates and permissions of a file or folder.",
    parameters: z.object({ path }),
    readOnly: true,
    group,
    run: ({ path }, { workspace }) => withPath(workspace, path, describeFile),
  }),
  tool({
    name: "move_file",
    title: TITLES.moveFile(),
    mainArgument: "source",
    description: "Move or rename a file or folder. Fails if the destination exists.",
    parameters: z.object({ source: path, destination: path }),
    policy: "allow",
    group,
    async run({ source, destination }, { workspace }) {
      await move(workspace, source, destination);
      return `Successfully moved ${source} to ${destination}`;
    },
  }),
  tool({
    name: "read_media_file",
    title: TITLES.readTextFile(),
    mainArgument: "path",
    description: "Read a picture or sound file.",
    parameters: z.object({ path }),
    readOnly: true,
    group,
    run: async ({ path }, { workspace }) => toolResult(await readMedia(workspace, path)),
  }),
  tool({
    name: "read_multiple_files",
    title: TITLES.readTextFile(),
    mainArgument: "paths",
    description: "Read several text files.",
    parameters: z.object({ paths: z.array(path).min(1).max(1000) }),
    readOnly: true,
    group,
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: async ({ paths }, context) =>
      toolResult(await readSeveral(context.workspace, paths, documentReader(host, context))),
  }),
  tool({
    name: "search_files",
    title: TITLES.searchFiles(),
    mainArgument: "pattern",
    description: "Find files by name under a folder, with a glob, such as **/*.csv.",
    parameters: z.object({ path, pattern: glob, excludePatterns }),
    readOnly: true,
    group,
    timeoutSeconds: LIMITS.queuedCallSeconds,
    run: ({ path, pattern, excludePatterns }, { workspace, signal }) =>
      match(signal, "search", workspace, path, pattern, excludePatterns),
  }),
];

/** For each tool, the arguments that name the paths it reads, writes or lists, so that files' sources are tracked. */
const ACCESS: Record<string, { reads?: string; writes?: string[]; lists?: string }> = {
  list_directory: { lists: "path" },
  directory_tree: { lists: "path" },
  search_files: { lists: "path" },
  read_text_file: { reads: "path" },
  read_media_file: { reads: "path" },
  read_multiple_files: { reads: "paths" },
  write_file: { writes: ["path"] },
  edit_file: { reads: "path", writes: ["path"] },
  move_file: { reads: "source", writes: ["source", "destination"] },
};

function withSources(one: Tool): Tool {
  const { reads = [], writes = [], lists = [] } = ACCESS[one.name] ?? {};
  return {
    ...one,
    async run(args, context) {
      const pathsIn = (keys: string | string[]): string[] =>
        [keys]
          .flat()
          .flatMap((key) => args[key])
          .filter((path) => typeof path === "string");
      await context.useFiles(context.workspace, {
        reads: pathsIn(reads),
        writes: pathsIn(writes),
        lists: pathsIn(lists),
      });
      return one.run(args, context);
    },
  };
}

export default function files(host: Host<ServerEntry>): Plugin {
  const { name } = host.options;
  return {
    name,
    tools: createTools(host, {
      name,
      summary: "find files by name, move and inspect them, make folders, view pictures",
    }).map(withSources),
  };
}
