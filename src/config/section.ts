// How a plug-in brings its own top-level key of agent.json.
import type { z } from "zod";
import type { Report } from "../lib/report.ts";
import type { Deployment, Settings } from "./settings.ts";

/** Each `report` takes paths from the section's own key down. */
export interface Section<Written = unknown, Read = unknown> {
  schema: z.ZodType<Written>;
  /** `written` has passed the schema. It is undefined where the file does not have the key. */
  read(written: Written | undefined, report: Report): Read;
  /** Reports what is wrong only beside the other settings. */
  check?(settings: Read, others: Deployment & Pick<Settings, "agents">, report: Report): void;
  secrets?(settings: Read): string[];
}
