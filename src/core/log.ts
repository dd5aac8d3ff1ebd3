type Write = (fields: Record<string, unknown>, message: string) => void;

/** Fields hold ids, counts and `explain(error)`: never a secret, an error object or conversation text. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
  child(fields: Record<string, unknown>): Log;
}

export interface Metrics {
  run(outcome: string): void;
  firstWord(ms: number): void;
  modelRequest(ms: number, tokens: { input: number; output: number }): void;
  toolCall(server: string, outcome: string, ms: number): void;
  platformError(platform: string, code: string): void;
}

/** One finding of `threadling doctor`. */
export interface Check {
  name: string;
  status: "ok" | "warning" | "fault";
  detail: string;
  remedy?: string;
}
