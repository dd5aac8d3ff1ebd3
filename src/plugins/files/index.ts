import { lstat, rename } from "node:fs/promises";
import { z } from "zod";
import type { Tool } from "../../agent/tool.ts";
import { ok } from "../../lib/check.ts";
import { listInside, makeFolderInside, withPath, writeInside } from "../../lib/workspace.ts";
import { checkAllowed, type ServerOptions } from "../../mcp/server.ts";
import type { CommonSettings } from "../../mcp/settings.ts";
import type { Plugin } from "../../port/plugin.ts";
import { type ServerTool, serverTool, toolsOf } from "../in-process.ts";
import type { Matching } from "./match-job.ts";
import { readMedia, readSeveral, readText } from "./read.ts";

export type FilesSettings = CommonSettings & { type: "files" };

const path = z.string();
const lineCount = z.number().min(0).optional();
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

async function describe(safe: string): Promise<string> {
  const info = await lstat(safe);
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
const definitionsOf = (group: Tool["group"]): Record<string, ServerTool> => ({
  edit_file: serverTool({
    description: "Replace text in a file, at the first match of each oldText. Returns a diff.",
    parameters: z.object({
      path,
      edits: z.array(z.object({ oldText: z.string(), newText: z.string() })).max(1000),
      dryRun: z.boolean().optional(),
    }),
    run: ({ path, edits, dryRun }, { workspace, signal }) => match(signal, "editFile", workspace, path, edits, dryRun),
  }),
  list_directory: serverTool({
    description: 'List a folder. Paths are relative to the channel\'s workspace, ".".',
    parameters: z.object({ path }),
    readOnly: true,
    run: async ({ path }, { workspace }) =>
      (await listInside(workspace, path))
        .map((entry) => `[${entry.isDirectory() ? "DIR" : "FILE"}] ${entry.name}`)
        .join("\n"),
  }),
  read_text_file: serverTool({
    description: "Read a workspace file, or its first (head) or last (tail) lines.",
    parameters: z.object({ path, head: lineCount, tail: lineCount }),
    readOnly: true,
    run: (args, { workspace }) => readText(workspace, args),
  }),
  write_file: serverTool({
    description: "Create or replace a workspace file, by relative path.",
    parameters: z.object({ path, content: z.string() }),
    async run({ path, content }, { workspace }) {
      await writeInside(workspace, path, content);
      return `Successfully wrote to ${path}`;
    },
  }),
  create_directory: serverTool({
    description: "Make a folder, and any above it.",
    parameters: z.object({ path }),
    group,
    async run({ path }, { workspace }) {
      await makeFolderInside(workspace, path);
      return `Successfully created directory ${path}`;
    },
  }),
  directory_tree: serverTool({
    description: "Everything under a folder, as a JSON tree.",
    parameters: z.object({ path, excludePatterns }),
    readOnly: true,
    group,
    run: ({ path, excludePatterns }, { workspace, signal }) =>
      match(signal, "treeOf", workspace, path, excludePatterns),
  }),
  get_file_info: serverTool({
    description: "Size, times and permissions of a file or folder.",
    parameters: z.object({ path }),
    readOnly: true,
    group,
    run: ({ path }, { workspace }) => withPath(workspace, path, describe),
  }),
  move_file: serverTool({
    description: "Move or rename a file or folder. Fails if the destination exists.",
    parameters: z.object({ source: path, destination: path }),
    group,
    async run({ source, destination }, { workspace }) {
      await move(workspace, source, destination);
      return `Successfully moved ${source} to ${destination}`;
    },
  }),
  read_media_file: serverTool({
    description: "Read a picture or sound file.",
    parameters: z.object({ path }),
    readOnly: true,
    group,
    run: ({ path }, { workspace }) => readMedia(workspace, path),
  }),
  read_multiple_files: serverTool({
    description: "Read several text files.",
    parameters: z.object({ paths: z.array(path).min(1).max(1000) }),
    readOnly: true,
    group,
    run: ({ paths }, { workspace }) => readSeveral(workspace, paths),
  }),
  search_files: serverTool({
    description: "Find files under a folder by a glob, such as **/*.csv.",
    parameters: z.object({ path, pattern: glob, excludePatterns }),
    readOnly: true,
    group,
    run: ({ path, pattern, excludePatterns }, { workspace, signal }) =>
      match(signal, "search", workspace, path, pattern, excludePatterns),
  }),
});

export function files(settings: FilesSettings, options: ServerOptions): Plugin {
  const group = { name: settings.name, summary: "search, move and inspect files, make folders, view pictures" };
  const definitions = definitionsOf(group);
  const tools = toolsOf(settings, options, definitions);
  return {
    name: `server:${settings.name}`,
    tools,
    check: async () => [
      checkAllowed(settings, (name) => name in definitions) ??
        ok(`Tool server ${settings.name}`, `${tools.length} tools`),
    ],
  };
}
