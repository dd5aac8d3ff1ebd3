import { type APIModalSubmission, ComponentType, TextInputStyle } from "discord.js";
import type { Form, FormField } from "../../agent/form.ts";
import { joined, type Language, type Text } from "../../lib/language.ts";
import { clip, literal } from "../../lib/text.ts";
import type { FormEntries } from "../../port/platform.ts";
import { caption, defaultsOf, optionsOf } from "../common/form-controls.ts";
import { MESSAGE_CHARS } from "./payload.ts";
import { DISCORD } from "./phrases.ts";

const PAGE_FIELDS = 5;
const MENU_OPTIONS = 25;
const INPUT_CHARS = 4000;
const EXAMPLES = {
  email: "name@example.com",
  uri: "https://example.com",
  date: "YYYY-MM-DD",
  "date-time": "YYYY-MM-DDThh:mm:ssZ",
};

export const pageCount = (form: Form): number => Math.ceil(form.fields.length / PAGE_FIELDS);
export const pageOf = (field: number): number => Math.floor(field / PAGE_FIELDS);

/** Options that do not fit in a menu are typed. */
const isMenu = (field: FormField): boolean => optionsOf(field).length > 0 && optionsOf(field).length <= MENU_OPTIONS;

/** One page of a form. Fields and options are identified by position, so a submission reveals its page. */
export function modalOf(form: Form, page: number, action: string, language: Language): object {
  const first = page * PAGE_FIELDS;
  const count = pageCount(form) > 1 ? ` (${page + 1}/${pageCount(form)})` : "";
  return {
    custom_id: action,
    title: caption(form.title, 45 - count.length) + count,
    components: form.fields.slice(first, first + PAGE_FIELDS).map((field, index) => ({
      type: ComponentType.Label,
      label: caption(field.label || field.name, 45),
      description: field.description?.trim() ? caption(field.description, 100) : undefined,
      component: {
        custom_id: String(first + index),
        required: field.required,
        ...(isMenu(field) ? menuOf(field, language) : textInputOf(field, language)),
      },
    })),
  };
}

function menuOf(field: FormField, language: Language): object {
  const options = optionsOf(field);
  const chosen = defaultsOf(field);
  return {
    type: ComponentType.StringSelect,
    min_values: field.required ? 1 : 0,
    max_values: field.type === "choices" ? options.length : 1,
    placeholder: hintOf(field, language),
    options: options.map(({ value, label }, index) => ({
      value: String(index),
      label: caption(language.say(label) || value, 100),
      default: chosen.includes(value),
    })),
  };
}

/** Bounds are hints only: the inbox checks them, and Discord would refuse to show an entry that broke them. */
function textInputOf(field: FormField, language: Language): object {
  const value = defaultsOf(field).join(", ");
  const long = field.type === "text" && !field.format && (field.max ?? Infinity) > 200;
  return {
    type: ComponentType.TextInput,
    style: long ? TextInputStyle.Paragraph : TextInputStyle.Short,
    placeholder: hintOf(field, language),
    value: clip(value, INPUT_CHARS).toWellFormed() || undefined,
  };
}

function hintOf(field: FormField, language: Language): string | undefined {
  const { type, format, min, max } = field;
  const bound = (count: number): Text => (type === "text" ? DISCORD.characters({ count }) : String(count));
  const hints = [
    format && EXAMPLES[format],
    type === "number" && DISCORD.aNumber(),
    type === "integer" && DISCORD.aWholeNumber(),
    min !== undefined && DISCORD.atLeast({ bound: bound(min) }),
    max !== undefined && DISCORD.atMost({ bound: bound(max) }),
    !isMenu(field) && field.options && DISCORD[type === "choices" ? "anyOf" : "oneOf"]({ options: labelsOf(field) }),
  ];
  const hint = language.say(joined(hints, ", "));
  return hint ? caption(hint, 100) : undefined;
}

const labelsOf = ({ options = [] }: FormField): string => options.map(({ label }) => label).join(", ");

export function entriesOf(form: Form, { components }: APIModalSubmission): { entries: FormEntries; page: number } {
  const inputs = components.flatMap((label) => (label.type === ComponentType.Label ? [label.component] : []));
  const entries = inputs.flatMap((input) => {
    const field = form.fields[Number(input.custom_id)];
    if (!field) return [];
    const values =
      "values" in input
        ? input.values.map((index) => optionsOf(field)[Number(index)]?.value ?? index)
        : typedValues(field, "value" in input ? String(input.value ?? "") : "");
    return [[field.name, field.type === "choices" ? values : (values[0] ?? "")]];
  });
  return { entries: Object.fromEntries(entries), page: pageOf(Number(inputs[0]?.custom_id ?? 0)) };
}

function typedValues(field: FormField, text: string): string[] {
  const { options } = field;
  if (!options) return [text];
  const names = (field.type === "choices" ? text.split(",") : [text]).map((name) => name.trim()).filter(Boolean);
  return names.map((name) => {
    const matches = (word: string): boolean => word.toLowerCase() === name.toLowerCase();
    const option =
      options.find(({ value }) => value === name) ??
      options.find(({ value, label }) => matches(label) || matches(value));
    return option?.value ?? name;
  });
}

/** Markdown that names each invalid field, and lists its options if they were too many for a menu. */
export function errorsText(form: Form, errors: Record<string, string>, language: Language): string {
  const lines = Object.entries(errors).flatMap(([name, error]) => {
    const field = form.fields.find((candidate) => candidate.name === name);
    const options =
      field?.options && !isMenu(field)
        ? [`  ${language.say(DISCORD.options({ options: clip(literal(labelsOf(field)), 1000) }))}`]
        : [];
    return [`- **${literal(field?.label ?? name)}**: ${literal(error)}`, ...options];
  });
  return clip([language.say(DISCORD.pleaseCorrect()), ...lines].join("\n"), MESSAGE_CHARS);
}
