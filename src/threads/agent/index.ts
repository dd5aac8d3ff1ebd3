import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../../agent/agent.ts";
import { EXIT_TOOLS } from "../../agent/exits.ts";
import { CONVENTIONS, DEFAULT_PROMPT } from "../../agent/prompt.ts";
import type { Tool, Toolkit } from "../../agent/toolbox.ts";
import { isBuiltin } from "../../agent/toolbox.ts";
import type { Task } from "../../store/records.ts";
import { findTools, needsSearch } from "../builtins/find-tools.ts";
import { isDenied } from "../rules/channel.ts";
import type { Run } from "../run/run.ts";
import { execute } from "./execute.ts";
import { gate } from "./gate.ts";
import { noteRestarts } from "./instances.ts";
import { meteredModel } from "./metered.ts";
import { openToolkit } from "./toolkit.ts";

/** Hands the loop this thread's world. */
export function agentFor(run: Run, task: Task): Agent {
  const { bot, rules, state } = run;

  /** `tools` is all that may be called, and `offered` those that the model is sent. */
  async function open(): Promise<Required<Toolkit> & { offered: Tool[] }> {
    const kit = await openToolkit(bot, rules, run.scope);
    const served = kit.tools.filter((tool) => !isBuiltin(tool));
    if (!needsSearch(served)) return { ...kit, offered: kit.tools };
    const search = findTools(served, state);
    const loaded = (state.loaded ?? []).flatMap((name) => served.find((tool) => tool.name === name) ?? []);
    return { ...kit, tools: [...kit.tools, search], offered: [...kit.tools.filter(isBuiltin), search, ...loaded] };
  }

  /** A stored call that resumes after a restart waits for its server. */
  async function find(name: string): Promise<Tool | undefined> {
    while (true) {
      const { tools, starting } = await open();
      const tool = tools.find((candidate) => candidate.name === name);
      if (tool || !starting) return tool;
      await sleep(100, undefined, { signal: run.signals.steps });
    }
  }

  async function briefing(problems: string[]): Promise<string> {
    const parts = await Promise.all(bot.toolboxes.map((toolbox) => toolbox.briefing?.(run.scope)));
    const missing = problems.length ? `Not available as this conversation began:\n${problems.join("\n")}` : "";
    return paragraphs([...parts, missing]);
  }

  const exits = EXIT_TOOLS.filter(({ name }) => !isDenied(rules, `builtin/${name}`));

  return {
    history: run.history,
    model: meteredModel(run, task),
    modelId: rules.model,
    vision: rules.vision,
    contextTokens: rules.contextTokens,
    signal: run.signals.steps,
    exits,
    stepsLeft: () => rules.maxSteps - task.steps,
    twoReplies: bot.settings.exit === "two-replies",
    async setup() {
      const { tools, offered, instructions, problems } = await open();
      noteRestarts(run, tools);
      state.briefing ??= await briefing(problems);
      const prompt = bot.settings.prompt ?? DEFAULT_PROMPT;
      return {
        system: paragraphs([prompt, rules.prompt, CONVENTIONS, ...instructions, state.briefing]),
        tools: [...exits, ...offered],
      };
    },
    find,
    gate: (call, tool) => gate(run, task, call, tool),
    execute: (call, tool) => execute(run, task, call, tool),
  };
}

const paragraphs = (parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n\n");
