import type { Usage } from "../agent/model.ts";

export interface Metrics {
  run(outcome: string): void;
  firstWord(ms: number): void;
  modelRequest(ms: number, usage: Usage): void;
  toolCall(server: string, outcome: string, ms: number): void;
  platformError(platform: string, code: string): void;
}
