import type { GetPromptResult, Prompt } from "@modelcontextprotocol/sdk/types.js";
import type { Place, Scope } from "../agent/scope.ts";
import { ThreadlingError } from "../lib/errors.ts";
import { MINUTE } from "../lib/limits.ts";
import type { Prompts } from "../port/servers.ts";
import { toResult } from "./results.ts";
import type { Server } from "./server.ts";
import { nameOf } from "./tools.ts";

/** Whether the rules at this place deny `SERVER/PROMPT`. Rules treat a prompt like a tool of that name. */
export type IsDenied = (id: string, place: Place, agent?: string) => boolean;

export function promptsOf(serversOf: (scope: Scope) => Server[], isDenied?: IsDenied): Prompts {
  async function findAll(scope: Scope): Promise<{ name: string; server: Server; prompt: Prompt }[]> {
    const lists = serversOf(scope).map(async (server) =>
      ((await server.view(scope)).catalog?.prompts ?? [])
        .filter((prompt) => !isDenied?.(`${server.settings.name}/${prompt.name}`, scope.place, scope.agent))
        .map((prompt) => ({ name: nameOf(server.prefix, prompt.name), server, prompt })),
    );
    return (await Promise.all(lists)).flat();
  }

  return {
    list: async (scope) =>
      (await findAll(scope)).map(({ name, prompt }) => ({
        name,
        description: prompt.description ?? prompt.title ?? "",
        arguments: (prompt.arguments ?? []).map((argument) => argument.name),
      })),

    async read(name, args, scope) {
      const found = (await findAll(scope)).find((candidate) => candidate.name === name);
      if (!found) {
        const cause = `No tool server has a prompt named ${name}.`;
        throw new ThreadlingError("no-prompt", cause, "Pick one that is listed.");
      }
      if (scope.steered && found.server.accounts?.shared === false) {
        const cause = `${name} uses the starter's own sign-in, and someone else has spoken in this task.`;
        throw new ThreadlingError("prompt-personal", cause, "Ask for it in a task of your own.");
      }
      const missing = (found.prompt.arguments ?? []).filter((argument) => argument.required && !args[argument.name]);
      if (missing.length === 0) return fetchPrompt(found.server, found.prompt.name, args, scope);
      const names = missing.map((argument) => argument.name).join(", ");
      throw new ThreadlingError("prompt-arguments", `${name} lacks arguments.`, `Give it ${names}.`);
    },
  };
}

function fetchPrompt(server: Server, name: string, args: Record<string, string>, scope: Scope): Promise<string> {
  const signal = AbortSignal.timeout(MINUTE);
  return server.use(scope, signal, async (connection) => {
    const result = await connection.request("prompts/get", { name, arguments: args }, { signal });
    const parts = ((result as Partial<GetPromptResult>).messages ?? []).map(async ({ role, content }) => {
      const { text } = await toResult({ content }, connection.secrets);
      return role === "assistant" ? `Assistant: ${text}` : text;
    });
    return (await Promise.all(parts)).join("\n\n");
  });
}
