// The `delegate` tool. Sub-tasks run in parallel, each with its own context window.

import { z } from "zod";
import { joined } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { type Host, type Plugin, type Tool, tool } from "../../port/index.ts";
import { DELEGATE } from "./phrases.ts";
import { TITLES } from "./title-phrases.ts";

const LABEL_CHARS = 80;

const IN_SUBTASK =
  "You are doing one part of a larger task. Only that task reads your answer, and nobody can answer a question. Put all that you found or changed in your answer, with its links and paths.";

const task = z
  .string()
  .trim()
  .min(1)
  .describe("What to do for this one part only, with every name, link and path that it needs");

function delegateTool(agents: readonly string[]): Tool {
  const agent = z
    .string()
    .optional()
    .describe(`One of: ${agents.join(", ")}`);
  return tool({
    name: "delegate",
    title: TITLES.delegate(),
    mainArgument: "task",
    description: `Delegate one part of a large task, such as researching one of several things, to a helper with your tools that has not seen this conversation. You get its answer. Call it once for each part: up to ${LIMITS.subtasks} run in parallel.`,
    parameters: agents.length ? z.object({ task, agent }) : z.looseObject({ task }),
    rareArguments: ["agent"],
    group: { name: "delegate", summary: "split a large task among parallel helpers" },
    policy: "allow",
    pauses: true,
    trusted: true,
    run({ task, agent }, context) {
      const name = agent ? String(agent) : undefined;
      const paused = context.pause({
        label: joined([name ?? DELEGATE.subtask(), clip(oneLine(task), LABEL_CHARS)], ": "),
        quiet: true,
      });
      context.startSubtask({ prompt: task, agent: name });
      return paused;
    },
  });
}

export default function delegate(host: Pick<Host, "agents">): Plugin {
  let made = { names: "", tool: delegateTool([]) };
  return {
    name: "delegate",
    tools({ parent }) {
      // A reload can change the named agents.
      const names = host.agents.join();
      if (names !== made.names) made = { names, tool: delegateTool(host.agents) };
      return { tools: parent ? [] : [made.tool] };
    },
    instructions: ({ parent }) => (parent ? IN_SUBTASK : ""),
  };
}
