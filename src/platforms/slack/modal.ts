import type { ViewStateValue } from "@slack/bolt";
import type { InputBlock, KnownBlock, ModalView, PlainTextOption } from "@slack/web-api";
import type { Form, FormField } from "../../agent/form.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import type { Language } from "../../lib/language.ts";
import { clip } from "../../lib/text.ts";
import type { FormEntries } from "../../port/platform.ts";
import { defaultsOf, optionsOf } from "../common/form-controls.ts";
import { plain } from "./blocks.ts";
import { SLACK } from "./phrases.ts";

// Fields and options are identified by position, as Slack limits the length of ids and values. The inbox validates
// entries.

const MOST_FIELDS = 99;
const GROUP_SIZE = 100;
const TITLE_CHARS = 24;
const INPUT_CHARS = 3000;
const ACTION = "value";

const blockOf = (index: number): string => `field:${index}`;

function selectOf(field: FormField, language: Language): InputBlock["element"] {
  const choices = optionsOf(field);
  const defaults = defaultsOf(field);
  const all = choices.map(
    ({ label, value }, i): PlainTextOption => ({ text: plain(language.say(label) || value, 75), value: `${i}` }),
  );
  const chosen = all.filter((_, index) => defaults.includes(choices[index]?.value ?? ""));
  const option_groups = Array.from({ length: Math.ceil(all.length / GROUP_SIZE) }, (_, group) => ({
    label: plain(language.say(SLACK.optionsFrom({ number: group * GROUP_SIZE + 1 })), 75),
    options: all.slice(group * GROUP_SIZE, (group + 1) * GROUP_SIZE),
  }));
  const options = all.length > GROUP_SIZE ? { option_groups } : { options: all };
  if (field.type !== "choices") return { type: "static_select", ...options, initial_option: chosen[0] };
  return { type: "multi_static_select", ...options, initial_options: chosen.length ? chosen : undefined };
}

/** Slack refuses the whole modal for one default that its input cannot hold. */
function elementOf(field: FormField, language: Language): InputBlock["element"] {
  if (optionsOf(field).length) return selectOf(field, language);
  const given = String(field.default ?? "");
  const initial = (pattern: RegExp): string | undefined => (pattern.test(given) ? given : undefined);
  if (field.type === "number" || field.type === "integer") {
    const decimal = field.type === "number";
    const initial_value = initial(decimal ? /^-?\d+(\.\d+)?$/ : /^-?\d+$/);
    return { type: "number_input", is_decimal_allowed: decimal, initial_value };
  }
  switch (field.format) {
    case "email":
      return { type: "email_text_input", initial_value: initial(/^[^\s@]+@[^\s@]+$/) };
    case "date":
      return { type: "datepicker", initial_date: initial(/^\d{4}-\d\d-\d\d$/) };
    case "date-time":
      return { type: "datetimepicker", initial_date_time: Math.floor(Date.parse(given) / 1000) || undefined };
    default: {
      const multiline = given.includes("\n") || (field.max ?? 0) > 200;
      return { type: "plain_text_input", multiline, initial_value: clip(given, INPUT_CHARS) || undefined };
    }
  }
}

/** `state` comes back with the submission. */
export function modalOf({ title, fields }: Form, state: string, language: Language): ModalView {
  if (fields.length > MOST_FIELDS) {
    throw new ThreadlingError("form-too-long", SLACK.formTooLong({ count: MOST_FIELDS }), SLACK.declineIt());
  }
  const inputs = fields.map(
    (field, index): InputBlock => ({
      type: "input",
      block_id: blockOf(index),
      label: plain(field.label || field.name, 2000),
      hint: field.description ? plain(field.description, 2000) : undefined,
      optional: !field.required,
      element: { ...elementOf(field, language), action_id: ACTION },
    }),
  );
  const wholeTitle: KnownBlock[] = [{ type: "section", text: plain(title, 3000) }];
  return {
    type: "modal",
    title: plain(title, TITLE_CHARS),
    submit: plain(language.say(SLACK.submit()), TITLE_CHARS),
    private_metadata: state,
    blocks: title.length > TITLE_CHARS || !inputs.length ? [...wholeTitle, ...inputs] : inputs,
  };
}

function entryOf(field: FormField, state: Partial<ViewStateValue> = {}): string | string[] {
  const chosen = ({ value }: { value: string }): string => optionsOf(field)[Number(value)]?.value ?? "";
  if (field.type === "choices") return (state.selected_options ?? []).map(chosen);
  if (state.selected_option) return chosen(state.selected_option);
  if (state.selected_date_time) return new Date(state.selected_date_time * 1000).toISOString();
  return state.selected_date ?? state.value ?? "";
}

export function entriesOf({ fields }: Form, values: Record<string, Record<string, ViewStateValue>>): FormEntries {
  return Object.fromEntries(fields.map((field, i) => [field.name, entryOf(field, values[blockOf(i)]?.[ACTION])]));
}

/** The reply that keeps a modal open. An error that names no field shows under the first. */
export function errorsReply(fields: FormField[], errors: Record<string, string>): object {
  const placed = Object.entries(errors).map(([name, error]) => {
    const index = fields.findIndex((field) => field.name === name);
    return [blockOf(Math.max(index, 0)), plain(error, 2000).text];
  });
  return { response_action: "errors", errors: Object.fromEntries(placed) };
}
