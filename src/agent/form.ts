// A question that a tool asks while it runs. MCP calls this elicitation.

export type FormValue = string | number | boolean | string[];

export interface FormField {
  name: string;
  label: string;
  description?: string;
  type: "text" | "number" | "integer" | "boolean" | "choice" | "choices";
  required: boolean;
  default?: FormValue;
  options?: { value: string; label: string }[];
  /** Bounds of a number, of a text's length, or of how many choices are taken. */
  min?: number;
  max?: number;
  format?: "email" | "uri" | "date" | "date-time";
}

export interface Form {
  title: string;
  fields: FormField[];
}

/** A form to fill in, or a page to open. */
export type Elicitation = { message: string; form: Form } | { message: string; url: string };

export type ElicitationAnswer =
  { action: "accept"; content?: Record<string, FormValue> } | { action: "decline" | "cancel" };
