import { readFile, realpath, stat } from "node:fs/promises";
import { basename, resolve, sep } from "node:path";
import type { Tool, ToolResult } from "../../agent/toolbox.ts";
import type { Plugin } from "../../bot/plugin.ts";
import { LIMITS, MB } from "../../util/limits.ts";

const PARAMETERS = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };

const failed = (text: string): ToolResult => ({ outcome: "failed", text });

const tool: Tool = {
  id: "builtin/share_file",
  name: "share_file",
  description: "Upload a file from the workspace to the thread.",
  parameters: PARAMETERS,
  readOnly: true,
  policy: "allow",
  async run(args, { workspace }) {
    // Links are followed before the check. A file outside gets the same answer as a missing one, so none is revealed.
    const paths = [workspace, resolve(workspace, String(args.path))];
    const [root, path] = await Promise.all(paths.map((one) => realpath(one).catch(() => undefined)));
    if (!root || !path?.startsWith(root + sep)) return failed("There is no such file inside the workspace.");

    const info = await stat(path);
    if (!info.isFile()) return failed("That is not a file.");
    if (!info.size) return failed("That file is empty.");
    if (info.size > LIMITS.fileBytes) return failed(`That file is over the limit of ${LIMITS.fileBytes / MB} MB.`);
    const file = { name: basename(path), type: "application/octet-stream", data: await readFile(path) };
    return { outcome: "ok", text: "The file goes to the thread.", files: [file] };
  },
};

export const shareFile = (): Plugin => ({ name: "share-file", tools: [tool] });
