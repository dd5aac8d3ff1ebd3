import type { Usage } from "../agent/model.ts";

export interface Metrics {
  run(outcome: string): void;
  firstWord(ms: number): void;
  /** `model` is the model's id. */
  modelRequest(ms: number, usage: Usage, model: string): void;
  toolCall(server: string, outcome: string, ms: number): void;
  feedback(vote: "up" | "down"): void;
  platformError(platform: string, code: string): void;
}
