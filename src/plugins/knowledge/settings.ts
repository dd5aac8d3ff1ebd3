import { z } from "zod";
import { idFrom } from "../../lib/ids.ts";
import { reportRepeatedNames, urlFault } from "../../lib/report.ts";
import { id, text } from "../../lib/schemas.ts";
import { resolvePath } from "../../lib/text-file.ts";
import type { OptionsSpec, Place } from "../../port/index.ts";

const source = z.strictObject({
  name: text.max(60).describe("What the model and `doctor` call it."),
  path: text.describe("The folder, from the agent's."),
  url: text.optional().describe("A passage's link is this address, followed by its file's path."),
  channels: z
    .array(id)
    .min(1, "List at least one channel, or leave the key out for all.")
    .optional()
    .describe("The only channels in which it exists. Absent means all."),
  private: z.boolean().optional().describe("After a passage from it, outward calls in that thread ask."),
});

export interface Source extends z.infer<typeof source> {
  /** Changes with the name or the path, so that one folder's passages are never shown under another's settings. */
  id: string;
  /** Absolute. */
  folder: string;
  /** Paths to skip inside `folder`: the bot's own files, and the other sources' folders. */
  excluded: string[];
}

export const OPTIONS: OptionsSpec<z.infer<typeof source>[], Source[]> = {
  schema: z.array(source).describe("Folders of documents that the model can search."),
  read(written = [], { report, botFiles, deployment: { folder: base = process.cwd() } }) {
    reportRepeatedNames(written, report);
    const folders = written.map(({ path }) => resolvePath(base, path));
    return written.map((one, n) => {
      const fault = one.url && urlFault(one.url);
      if (fault) report([n, "url"], ...fault);
      const excluded = [...botFiles, ...folders];
      return { ...one, id: idFrom(one.name, one.path), folder: resolvePath(base, one.path), excluded };
    });
  },
};

export const sourcesAt = (sources: Source[], place: Place): Source[] =>
  sources.filter(({ channels }) => channels?.includes(place.channel) ?? true);
