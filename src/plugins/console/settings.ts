import { z } from "zod";
import type { Section } from "../../config/section.ts";

const schema = z
  .strictObject({
    showPrivate: z.boolean().optional().describe("Show, and search, what was said in DMs and private channels."),
  })
  .describe("The web page at /console.");

export const consoleSection: Section<z.infer<typeof schema>, { showPrivate: boolean }> = {
  schema,
  read: (written) => ({ showPrivate: written?.showPrivate ?? false }),
};
