import type { GetPromptResult, Prompt } from "@modelcontextprotocol/sdk/types.js";
import type { Scope } from "../agent/scope.ts";
import type { ServerPrompts } from "../agent/toolbox.ts";
import type { Place } from "../agent/scope.ts";
import { ThreadlingError } from "../util/errors.ts";
import { MINUTE } from "../util/limits.ts";
import { toResult } from "./calls/results.ts";
import { nameOf } from "./names.ts";
import type { Server } from "./servers/server.ts";

interface Found {
  name: string;
  server: Server;
  prompt: Prompt;
}

/** Whether the rules deny `SERVER/PROMPT` there, as they would a tool of that name. */
export type IsDenied = (id: string, place: Place) => boolean;

async function findAll(servers: Server[], scope: Scope, isDenied?: IsDenied): Promise<Found[]> {
  const find = async (server: Server): Promise<Found[]> =>
    ((await server.view(scope)).catalog?.prompts ?? [])
      .filter((prompt) => !isDenied?.(`${server.settings.name}/${prompt.name}`, scope.place))
      .map((prompt) => ({
        name: nameOf(server.prefix, prompt.name),
        server,
        prompt,
      }));
  return (await Promise.all(servers.map(find))).flat();
}

function read({ server, prompt }: Found, args: Record<string, string>, scope: Scope): Promise<string> {
  const signal = AbortSignal.timeout(MINUTE);
  return server.use(scope, signal, async (connection) => {
    const result = await connection.request("prompts/get", { name: prompt.name, arguments: args }, { signal });
    const { messages = [] } = result as Partial<GetPromptResult>;
    const parts = messages.map(({ role, content }) => {
      const { text } = toResult({ content }, connection.secrets);
      return role === "assistant" ? `Assistant: ${text}` : text;
    });
    return parts.join("\n\n");
  });
}

export const createPrompts = (servers: Server[], isDenied?: IsDenied): ServerPrompts => ({
  list: async (scope) =>
    (await findAll(servers, scope, isDenied)).map(({ name, prompt }) => ({
      name,
      description: prompt.description ?? prompt.title ?? "",
      arguments: (prompt.arguments ?? []).map((argument) => argument.name),
    })),

  async read(name, args, scope) {
    const found = (await findAll(servers, scope, isDenied)).find((candidate) => candidate.name === name);
    if (!found)
      throw new ThreadlingError("no-prompt", `No tool server has a prompt named ${name}.`, "Pick one that is listed.");
    if (scope.steered && found.server.accounts?.shared === false) {
      const cause = `${name} uses the starter's own sign-in, and someone else has spoken in this task.`;
      throw new ThreadlingError("prompt-personal", cause, "Ask for it in a task of your own.");
    }
    const missing = (found.prompt.arguments ?? []).filter((argument) => argument.required && !args[argument.name]);
    if (missing.length === 0) return read(found, args, scope);
    const names = missing.map((argument) => argument.name).join(", ");
    throw new ThreadlingError("prompt-arguments", `${name} lacks arguments.`, `Give it ${names}.`);
  },
});
