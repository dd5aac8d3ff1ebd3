import { SignInNeeded } from "../../src/agent/tool.ts";
import { explain } from "../../src/lib/errors.ts";

/** Runs a tool outside the loop. As in the loop, a rejection is a failed result, unless it asks for a sign-in. */
export const runTool = (tool, args, context) =>
  tool.run(args, context).catch((error) => {
    if (error instanceof SignInNeeded) throw error;
    return { outcome: "failed", text: explain(error) };
  });
