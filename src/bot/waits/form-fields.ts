// Checks what a person entered in a form.

import { z } from "zod";
import type { Form, FormField, FormValue } from "../../agent/form.ts";
import type { Language, Phrase } from "../../lib/language.ts";
import type { FormEntries } from "../../port/platform.ts";
import { FIELD } from "./field-phrases.ts";

function schemaOf({ type, format, options = [], min, max }: FormField, language: Language): z.ZodType<FormValue> {
  const [least, most] = [min ?? Number.NEGATIVE_INFINITY, max ?? Number.POSITIVE_INFINITY];
  const say = (phrase: Phrase): { error(): string } => ({ error: () => language.say(phrase) });
  const choice = z.enum(
    options.map(({ value }) => value),
    say(FIELD.option()),
  );
  switch (type) {
    case "boolean":
      return z.stringbool(language.say(FIELD.yesOrNo()));
    case "choice":
      return choice;
    case "choices":
      return z
        .array(choice)
        .min(least, say(FIELD.fewestChoices({ count: least })))
        .max(most, say(FIELD.mostChoices({ count: most })));
    case "number":
    case "integer": {
      const number = z.coerce.number(say(FIELD.number()));
      const whole = type === "integer" ? number.int(say(FIELD.wholeNumber())) : number;
      return whole.min(least, say(FIELD.least({ bound: least }))).max(most, say(FIELD.most({ bound: most })));
    }
    default: {
      const formats = {
        email: z.email(say(FIELD.email())),
        uri: z.url(say(FIELD.address())),
        date: z.iso.date(say(FIELD.date())),
        "date-time": z.iso.datetime({ offset: true, ...say(FIELD.time()) }),
      };
      return (format ? formats[format] : z.string())
        .min(least, say(FIELD.shortest({ count: least })))
        .max(most, say(FIELD.longest({ count: most })));
    }
  }
}

/** Parses the entries, with defaults for empty fields. `errors` has a message for each invalid field. */
export function checkEntries(
  fields: FormField[],
  entries: FormEntries,
  language: Language,
): { content: Record<string, FormValue>; errors?: Record<string, string> } {
  const content = new Map<string, FormValue>();
  const errors = new Map<string, string>();
  for (const field of fields) {
    const raw = Object.hasOwn(entries, field.name) ? entries[field.name] : undefined;
    const entry = typeof raw === "string" ? raw.trim() : raw;
    if (entry?.length) {
      const checked = schemaOf(field, language).safeParse(field.type === "choices" ? [entry].flat() : entry);
      if (checked.success) content.set(field.name, checked.data);
      else errors.set(field.name, checked.error.issues[0]?.message ?? language.say(FIELD.invalid()));
    } else if (field.default !== undefined) {
      content.set(field.name, field.default);
    } else if (field.required) {
      errors.set(field.name, language.say(FIELD.required()));
    }
  }
  return { content: Object.fromEntries(content), errors: errors.size ? Object.fromEntries(errors) : undefined };
}

/** The form with the person's earlier entries in place of the defaults. */
export function withEntries(form: Form, entries: FormEntries = {}): Form {
  const fields = form.fields.map((field) => {
    const entry = Object.hasOwn(entries, field.name) ? entries[field.name] : undefined;
    if (!entry?.length) return field;
    return { ...field, default: field.type === "boolean" ? entry === "true" : entry };
  });
  return { ...form, fields };
}
