import { basename } from "node:path";
import type { Tool } from "../../agent/tool.ts";
import { LIMITS } from "../../lib/limits.ts";
import { readInside } from "../../lib/workspace.ts";
import type { Plugin } from "../../port/plugin.ts";

const PARAMETERS = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };

const tool: Tool = {
  id: "builtin/share_file",
  name: "share_file",
  description: "Upload a workspace file to the thread.",
  parameters: PARAMETERS,
  readOnly: true,
  policy: "allow",
  async run(args, { workspace }) {
    const path = String(args.path);
    const data = await readInside(workspace, path, LIMITS.fileBytes);
    if (!data.length) return { outcome: "failed", text: "That file is empty." };
    const file = { name: basename(path), type: "application/octet-stream", data };
    return { outcome: "ok", text: "The file goes to the thread.", files: [file] };
  },
};

export const shareFile = (): Plugin => ({ name: "share-file", tools: [tool] });
