// Checks what a person entered in a form.
import { z } from "zod";
import type { Form, FormField, FormValue } from "../../agent/form.ts";
import type { FormEntries } from "../../port/platform.ts";

const FORMATS = {
  email: z.email("Enter an email address."),
  uri: z.url("Enter a whole address, such as https://example.com."),
  date: z.iso.date("Enter a date as YYYY-MM-DD."),
  "date-time": z.iso.datetime({ offset: true, error: "Enter a time with its zone, such as 2027-01-31T09:00:00Z." }),
};

function schemaOf({ type, format, options = [], min, max }: FormField): z.ZodType<FormValue> {
  const [least, most] = [min ?? Number.NEGATIVE_INFINITY, max ?? Number.POSITIVE_INFINITY];
  const choice = z.enum(
    options.map(({ value }) => value),
    "Pick one of the options.",
  );
  switch (type) {
    case "boolean":
      return z.stringbool("Answer yes or no.");
    case "choice":
      return choice;
    case "choices":
      return z.array(choice).min(least, `Pick at least ${min}.`).max(most, `Pick at most ${max}.`);
    case "number":
    case "integer": {
      const number = z.coerce.number("Enter a number, with a point for decimals and no other separator.");
      const whole = type === "integer" ? number.int("Enter a whole number.") : number;
      return whole.min(least, `Enter ${min} or more.`).max(most, `Enter ${max} or less.`);
    }
    default:
      return (format ? FORMATS[format] : z.string())
        .min(least, `Enter at least ${min} characters.`)
        .max(most, `Enter at most ${max} characters.`);
  }
}

/** The values of what was entered, with defaults for what was left empty; or what is wrong, by field. */
export function checkEntries(
  fields: FormField[],
  entries: FormEntries,
): { content: Record<string, FormValue>; errors?: Record<string, string> } {
  const content = new Map<string, FormValue>();
  const errors = new Map<string, string>();
  for (const field of fields) {
    const raw = Object.hasOwn(entries, field.name) ? entries[field.name] : undefined;
    const entry = typeof raw === "string" ? raw.trim() : raw;
    if (entry?.length) {
      const checked = schemaOf(field).safeParse(field.type === "choices" ? [entry].flat() : entry);
      if (checked.success) content.set(field.name, checked.data);
      else errors.set(field.name, checked.error.issues[0]?.message ?? "This is not valid.");
    } else if (field.default !== undefined) {
      content.set(field.name, field.default);
    } else if (field.required) {
      errors.set(field.name, "This is required.");
    }
  }
  return { content: Object.fromEntries(content), errors: errors.size ? Object.fromEntries(errors) : undefined };
}

/** The form as it stands, with what was entered in place of the defaults. */
export function withEntries(form: Form, entries: FormEntries = {}): Form {
  const fields = form.fields.map((field) => {
    const entry = Object.hasOwn(entries, field.name) ? entries[field.name] : undefined;
    if (!entry?.length) return field;
    return { ...field, default: field.type === "boolean" ? entry === "true" : entry };
  });
  return { ...form, fields };
}
