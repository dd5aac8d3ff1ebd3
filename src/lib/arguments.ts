// zod schemas for the text arguments of tools. Limits are refinements, which add no bytes to a tool's JSON Schema.
import { z } from "zod";

const boundedText = (maxChars: number): z.ZodString =>
  z
    .string({ error: ({ input }) => (input == null ? "missing" : "not text, so give a string") })
    .refine((text) => text.length <= maxChars, `over ${maxChars} characters, so shorten it`)
    .trim();

/** Trimmed text that is not blank. */
export const requiredText = (maxChars: number): z.ZodString => boundedText(maxChars).refine(Boolean, "missing");

/** Trimmed text. Blank text becomes undefined, since models send "" for an argument that they mean to leave out. */
export const optionalText = (maxChars: number): z.ZodOptional<z.ZodType<string | undefined, string>> =>
  boundedText(maxChars)
    .transform((text) => text || undefined)
    .optional();
