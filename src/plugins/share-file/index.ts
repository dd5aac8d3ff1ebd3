import { basename } from "node:path";
import { z } from "zod";
import { LIMITS } from "../../lib/limits.ts";
import { readInside } from "../../lib/workspace.ts";
import { type Plugin, tool, toolResult } from "../../port/index.ts";
import { TITLES } from "./title-phrases.ts";

const shareFile = tool({
  name: "share_file",
  title: TITLES.shareFile(),
  mainArgument: "path",
  description: "Upload a workspace file to the thread, to send it to people or let them download it.",
  parameters: z.object({ path: z.coerce.string() }),
  readOnly: true,
  trusted: true,
  async run({ path }, { workspace, useFiles }) {
    await useFiles(workspace, { reads: [path] });
    const data = await readInside(workspace, path, LIMITS.fileBytes);
    if (!data.length) throw new Error("That file is empty.");
    const file = { name: basename(path), type: "application/octet-stream", data };
    return toolResult({ text: "The file goes to the thread.", files: [file] });
  },
});

export default { name: "share-file", tools: [shareFile] } satisfies Plugin;
