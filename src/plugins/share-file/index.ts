import { basename, extname } from "node:path";
import { z } from "zod";
import { LIMITS } from "../../lib/limits.ts";
import { readInside } from "../../lib/workspace.ts";
import { type Plugin, tool, toolResult } from "../../port/index.ts";
import { shareReport } from "./convert.ts";
import { mislabelling } from "./mislabelled.ts";
import { TITLES } from "./title-phrases.ts";

const shareFile = tool({
  name: "share_file",
  title: TITLES.shareFile(),
  mainArgument: "path",
  description: "Upload a workspace file to the thread, to send it to people or let them download it.",
  parameters: z.object({
    path: z.coerce.string(),
    as: z
      .enum(["docx", "pdf"])
      .optional()
      .describe("Converts a Markdown file, with its ![](chart.png), to Word or PDF"),
  }),
  readOnly: true,
  trusted: true,
  timeoutSeconds: LIMITS.queuedCallSeconds,
  async run({ path, as }, context) {
    await context.useFiles(context.workspace, { reads: [path] });
    const data = await readInside(context.workspace, path, LIMITS.fileBytes);
    if (!data.length) throw new Error("That file is empty.");
    const name = basename(path);
    const problem = mislabelling(name, data);
    if (as && (problem || extname(name).toLowerCase() !== `.${as}`)) return shareReport(path, data, as, context);
    if (problem) throw new Error(problem);
    return toolResult({
      text: "The file goes to the thread.",
      files: [{ name, type: "application/octet-stream", data }],
    });
  },
});

export default { name: "share-file", tools: [shareFile] } satisfies Plugin;
