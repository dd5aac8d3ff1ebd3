// What people filled in, links and comments, which are no part of a page's text.
import { oneLine } from "../../text.ts";
import type { TextItem } from "./runs.ts";

/** The parts of PDF.js's untyped annotations that are used here. */
export interface Annotation {
  subtype: string;
  rect: number[];
  url?: string;
  fieldName?: string;
  /** The label that a form shows for the field. */
  alternativeText?: string;
  fieldValue?: string | string[] | null;
  options?: { exportValue: string; displayValue: string }[];
  checkBox?: boolean;
  radioButton?: boolean;
  /** The field's value when this radio button, or this check box, is on. */
  buttonValue?: string;
  exportValue?: string;
  contentsObj?: { str: string };
  titleObj?: { str: string };
  /** The text under a highlight or a stroke. */
  overlaidText?: string;
  file?: { filename: string; content: Uint8Array };
}

const MARKS: Record<string, string> = {
  Highlight: "Highlighted",
  Underline: "Underlined",
  Squiggly: "Underlined",
  StrikeOut: "Struck out",
  Stamp: "A stamp or picture",
  Ink: "Handwriting or a drawing",
  Redact: "Marked for redaction",
};

function enteredIn({ fieldValue, options }: Annotation): string {
  const shown = (value: string): string => options?.find((one) => one.exportValue === value)?.displayValue ?? value;
  return oneLine([fieldValue ?? []].flat().map(shown).join(", "));
}

/** Each field as text at its place, since its own name often says nothing, and its label is printed beside it. */
export const fieldItems = (annotations: Annotation[], items: TextItem[]): TextItem[] =>
  annotations.flatMap((field) => {
    const isOn = field.fieldValue && field.fieldValue === (field.buttonValue ?? field.exportValue);
    const value = field.checkBox || field.radioButton ? (isOn ? "x" : " ") : enteredIn(field);
    if (field.subtype !== "Widget" || !value) return [];
    const [left = 0, bottom = 0, right = 0, top = 0] = field.rect;
    const level = items.map(({ transform }) => transform[5] ?? 0).find((y) => y >= bottom - 1 && y < top - 3);
    const width = Math.min(right - left, value.length * 5);
    return { str: `[${value}]`, dir: "ltr", width, height: 9, transform: [9, 0, 0, 9, left, level ?? bottom + 2] };
  });

export function noteOf(annotation: Annotation): string[] {
  const { subtype, url, fieldName, alternativeText, contentsObj, titleObj, overlaidText } = annotation;
  if (url) return [`Link: <${url}>`];
  if (subtype === "Popup" || subtype === "Link") return [];
  if (subtype === "Widget") {
    const value = enteredIn(annotation);
    return value && value !== "Off" ? [`Form field ${JSON.stringify(alternativeText || fieldName)}: ${value}`] : [];
  }
  const mark = MARKS[subtype] && `${MARKS[subtype]}${overlaidText ? `: "${overlaidText}"` : ""}.`;
  const comment = contentsObj?.str && `Comment${titleObj?.str ? ` by ${titleObj.str}` : ""}: ${contentsObj.str}`;
  return mark || comment ? [[mark, comment].filter(Boolean).join(" ")] : [];
}
