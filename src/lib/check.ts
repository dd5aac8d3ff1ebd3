import { explain, ThreadlingError } from "./errors.ts";

/** One finding of `threadling doctor`. */
export interface Check {
  name: string;
  status: "ok" | "warning" | "fault";
  detail: string;
  remedy?: string;
}

const finding =
  (status: Check["status"]) =>
  (name: string, detail: string, remedy?: string): Check => ({ name, status, detail, ...(remedy && { remedy }) });

export const ok = finding("ok");
export const warning = finding("warning");
export const fault = finding("fault");

/** `remedy` is used if the error is not a `ThreadlingError`, which has its own. */
export const faultFrom = (name: string, error: unknown, remedy?: string): Check =>
  error instanceof ThreadlingError ? fault(name, error.message, error.remedy) : fault(name, explain(error), remedy);
