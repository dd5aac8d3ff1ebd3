import { defineConfig } from "vitest/config";

export default defineConfig({
  // The limits only end a hang: no test asserts on speed.
  test: { include: ["test/**/*.test.ts"], testTimeout: 60_000, hookTimeout: 60_000, maxWorkers: 3 },
});
