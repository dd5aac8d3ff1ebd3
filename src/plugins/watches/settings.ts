import { z } from "zod";
import type { Section } from "../../config/section.ts";

export const watchesSection: Section = { schema: z.unknown(), read: (written) => written };
