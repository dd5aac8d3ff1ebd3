import { z } from "zod";
import type { Section } from "../../config/section.ts";

export const consoleSection: Section = { schema: z.unknown(), read: (written) => written };
