export interface Metrics {
  run(outcome: string): void;
  firstWord(ms: number): void;
  modelRequest(ms: number, tokens: { input: number; output: number }): void;
  toolCall(server: string, outcome: string, ms: number): void;
  platformError(platform: string, code: string): void;
}
