import { SignInNeeded } from "../../src/agent/tool.ts";
import { explain } from "../../src/lib/errors.ts";

const WITHOUT_SOURCES = { assertAllowed() {}, sources: async () => [], useFiles: async () => {} };

/** Runs a tool outside the loop. As in the loop, a rejection is a failed result, unless it asks for a sign-in. */
export const runTool = (tool, args, context) =>
  tool.run(args, { ...WITHOUT_SOURCES, ...context }).catch((error) => {
    if (error instanceof SignInNeeded) throw error;
    return { outcome: "failed", text: explain(error) };
  });
