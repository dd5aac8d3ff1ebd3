// What the built-in servers share that run inside the process, with no MCP between.
import { z } from "zod";
import type { Scope } from "../agent/scope.ts";
import type { Tool, ToolContext, ToolResult } from "../agent/tool.ts";
import { explain } from "../lib/errors.ts";
import { clip, oneLine } from "../lib/text.ts";
import type { ServerOptions } from "../mcp/server.ts";
import type { CommonSettings } from "../mcp/settings.ts";
import { nameOf, prefixOf } from "../mcp/tools.ts";

export interface ServerTool<Args = unknown> extends Partial<Pick<Tool, "readOnly" | "group">> {
  description: string;
  parameters: z.ZodType<Args>;
  /** Text is a success, and a rejection a failure. */
  run(args: Args, context: ToolContext): Promise<string | ToolResult>;
}

/** Lets the compiler take the type of `run`'s arguments from `parameters`. */
export const serverTool = <Args>(definition: ServerTool<Args>): ServerTool => definition;

/** The tools under the server's name. They are confined to the workspace, so none needs approval. */
export function toolsOf(
  { name: server, scope, allowedTools }: CommonSettings,
  { names, sharedWorkspace }: ServerOptions,
  definitions: Record<string, ServerTool>,
): Tool[] {
  const folderOf = ({ workspace }: Scope): string => (scope === "shared" ? sharedWorkspace : workspace);
  const allowed = Object.entries(definitions).filter(([name]) => allowedTools?.includes(name) ?? true);
  return allowed.map(([name, { parameters, run, readOnly = false, ...rest }]) => {
    const { $schema: _, ...schema } = z.toJSONSchema(parameters, { io: "input" });
    return {
      ...rest,
      id: `${server}/${name}`,
      name: nameOf(prefixOf(server, names), name),
      parameters: schema,
      readOnly,
      policy: "allow",
      async run(given, context) {
        const { data, error } = parameters.safeParse(given);
        if (error) return failed(`The arguments do not fit: ${clip(oneLine(z.prettifyError(error)), 1000)}`);
        const result = await run(data, { ...context, workspace: folderOf(context) }).catch((cause) =>
          failed(explain(cause)),
        );
        return typeof result === "string" ? { outcome: "ok", text: result || "(no output)" } : result;
      },
    };
  });
}

const failed = (text: string): ToolResult => ({ outcome: "failed", text });
