import { z } from "zod";
import type { Host } from "../../port/index.ts";

export const schema = z
  .strictObject({
    showPrivate: z
      .boolean()
      .optional()
      .describe("Show, and search, what was said in DMs and private channels, and private tool results."),
  })
  .describe("The web page at /console.");

export type ConsoleHost = Host<{ showPrivate: boolean }>;
