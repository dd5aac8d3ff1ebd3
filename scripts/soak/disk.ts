// A script that writes without end. It fills only a small quota, never the machine's disk.

/** For `limits` in agent.json. */
export const SMALL_QUOTA = { workspaceMegabytes: 4 };

/** A call of the built-in `code` server. */
export const FILL = [
  "code__run",
  { code: 'const text = "x".repeat(200_000); for (let n = 0; ; n++) files.write("fill/" + n + ".txt", text);' },
] as const;

export const wasRefused = (result: string): boolean => result.includes("limits.workspaceMegabytes");
