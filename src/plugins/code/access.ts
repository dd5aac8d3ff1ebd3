// Scripts and charts use the workspace under the rules of the `files` tools, and their files carry sources like those.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { confine, isWithin } from "../../lib/workspace.ts";
import type { JsonObject, ToolContext } from "../../port/index.ts";
import { addressOf, partsUnder } from "./chart/spec.ts";

export interface FileRequest {
  use: keyof typeof STANDS_FOR;
  path: string;
}

const STANDS_FOR = { read: "files/read_text_file", write: "files/write_file", list: "files/list_directory" };

export async function permitFile(context: ToolContext, { use, path }: FileRequest): Promise<void> {
  context.assertAllowed(STANDS_FOR[use], { path });
  await context.useFiles(context.workspace, { [`${use}s`]: [path] });
}

/** The address of a table that exists. Models give an attachment's bare name, which is in the thread's folder. */
export async function findTable(
  { workspace, threadWorkspace }: ToolContext,
  given: string,
): Promise<string | undefined> {
  for (const address of [given, join(relative(workspace, threadWorkspace), given)]) {
    if (await confine(workspace, addressOf(address).path).then(existsSync, () => false)) return address;
  }
  return undefined;
}

/** A chart reads the files that its spec names, and keeps a copy of its picture in the thread's folder. */
export async function permitChart(context: ToolContext, spec: JsonObject): Promise<void> {
  const { workspace, threadWorkspace } = context;
  for (const { url } of partsUnder(spec, "data")) {
    if (url !== undefined) await permitFile(context, { use: "read", path: addressOf(String(url)).path });
  }
  const folder = isWithin(workspace, threadWorkspace) ? threadWorkspace : workspace;
  await context.useFiles(workspace, { writes: [join(folder, "charts")] });
}
